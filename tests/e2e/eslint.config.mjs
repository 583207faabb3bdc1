// The installer copies this folder into users' projects, where their ESLint loads this file. Our rules are in lint.ts.
export default [{ ignores: ["**"] }];

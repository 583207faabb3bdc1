//! Commands whose status could be wrong in a way that the helper cannot mend when it runs them.

use crate::definition::read::reader::Reader;
use crate::shell::{Doubt, mend};
use crate::text::brief;
use crate::yaml::Node;

const CODE: &str = "wrong-status";

/// `key` is where the command stands: anything but a `run` is a check.
pub fn check(reader: &mut Reader, command: &str, key: &str, node: &Node) {
    if !command.contains(['|', '!', '&', '[']) {
        return;
    }
    for doubt in mend(command, &[]).doubts {
        let Doubt::EndlessWriter { pipe, is_tested } = doubt else {
            let message = "this command could not be read, so a failure in it may go unseen";
            reader.warn(CODE, node.at, message, "check its quotes and brackets with `bash -n`");
            continue;
        };
        let message = format!(
            "`{}` fails with status 141 whatever it finds: its writer never ends by itself",
            brief(&pipe)
        );
        let help = "write `READER < <(WRITER)`, whose status is the reader's alone";
        if is_tested || key != "run" {
            reader.error(CODE, node.at, &message, help);
        } else {
            reader.warn(CODE, node.at, &message, help);
        }
    }
}

use super::{Doubt, mend};

#[test]
fn what_the_shell_gets_right_is_left_as_it_is() {
    for text in [
        "make lint && make test",
        "! grep -q x f",
        "if ! grep -q x f; then a; fi; b",
        "[ -f x ] && rm x; b",
        "git diff --quiet && echo clean; b",
        "./changed && exit 0; b",
        "! a; echo $?",
        "(( n++ )); b",
        "f() { ! a; }; b",
        "a | sort | wc -l",
        "a | head -1 || true",
        "echo \"$(a | head -1)\"",
        "set +o pipefail; a | head",
        "echo '! a | grep -q x'; echo \"; ! a\" # ; ! a\nb",
        "cat <<-'END' >f\n\t! a | grep -q x\n\tEND\nb",
        "case $x in a|head) b ;; esac",
    ] {
        let mended = mend(text, &[]);
        assert_eq!((mended.text.as_str(), mended.doubts), (text, vec![]));
    }
}

#[test]
fn an_endless_writer_is_a_doubt_and_is_never_read_to_its_end() {
    for (text, pipe, is_tested) in [
        ("if tail -f log | grep -q up; then a; fi", "tail -f log | grep -q up", true),
        (
            "x=$(tr -dc a-z </dev/urandom | head -c 8)",
            "tr -dc a-z </dev/urandom | head -c 8",
            false,
        ),
        ("{ a; yes; } | head", "{ a; yes; } | head", false),
        ("while :; do a; done | head", "while :; do a; done | head", false),
    ] {
        let mended = mend(text, &[]);
        assert_eq!(mended.text, text);
        assert_eq!(mended.doubts, [Doubt::EndlessWriter { pipe: pipe.into(), is_tested }]);
    }
}

#[test]
fn an_evaluated_variable_gets_a_mended_copy() {
    let variables = [("T".to_owned(), "! a; b".to_owned())];
    let mended = mend("eval \"${T}\" 2>&1", &variables);
    assert_eq!(mended.text, "eval \"${PIPELINE_EVAL_T}\" 2>&1");
    assert_eq!(mended.env, [("PIPELINE_EVAL_T".into(), mend("! a; b", &[]).text)]);
    assert!(mend("T=c; eval \"$T\"", &variables).env.is_empty());
}

#[test]
fn any_text_is_only_added_to() {
    let pieces: Vec<_> = "! ,a,é, ,\n,;,|,&&,||,&,(,),{ , },[[ , ]],$(,${,',\",`,\\,#,<<E,E,head,\
        if ,then ,fi,x=,case ,in ,;;,esac,for ,do ,done,>,function "
        .split(',')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let text: String =
            (0..random.u8(..14)).filter_map(|_| random.choice(&pieces).copied()).collect();
        let mended = mend(&text, &[]).text;
        let mut rest = mended.chars();
        assert!(text.chars().all(|c| rest.any(|other| other == c)), "{text}");
    }
    for open in ["$(", "${", "{ ", "f() ", "x=(", "$(( ("] {
        assert_eq!(mend(&open.repeat(20_000), &[]).doubts, [Doubt::Unread]);
    }
}

#[test]
fn an_endless_writer_whose_failure_is_excused_is_left_alone() {
    for text in [
        "(tr -dc a-z </dev/urandom || true) | head -c 16",
        "many() { yes || true; }; many | head -n 2",
    ] {
        let mended = mend(text, &[]);
        assert_eq!((mended.text.as_str(), mended.doubts), (text, Vec::new()));
    }
}

//! LIBSVM text, after a line that tells the format.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // An index of five digits or more makes 100,000 columns, which is slow.
    let is_slow =
        |before: &[u8]| (5..9).contains(&before.iter().rev().take_while(|byte| byte.is_ascii_digit()).count());
    if !bytes.split(|&byte| byte == b':').any(is_slow) {
        let (_folder, [path]) = riata_fuzz::written([("table", &[b"1 1:1\n", bytes].concat())]);
        drop(riata_fuzz::fit_and_apply(&path, &Default::default(), "label", 0));
    }
});

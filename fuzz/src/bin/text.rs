//! Delimited text with a target `y`. The last byte picks the options.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, text)) = bytes.split_last() else { return };
    let (_folder, [path]) = riata_fuzz::written([("table", text)]);
    drop(riata_fuzz::fit_and_apply(&path, &Default::default(), "y", choice));
});

//! A table with a target `y`, and the .fam, .bim and .bed files, with a tilde between them.
#![no_main]

use riata_table::Reading;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [table, samples, variants, calls] = Vec::from_iter(bytes.splitn(4, |&byte| byte == b'~'))[..] else { return };
    let files = [("table", table), ("study.fam", samples), ("study.bim", variants), ("study.bed", calls)];
    let (_folder, [table, .., bed]) = riata_fuzz::written(files);
    drop(riata_fuzz::fit_and_apply(&bed, &Reading::default(), "PHENOTYPE", 0));
    let choice = calls.last().copied().unwrap_or(0);
    drop(riata_fuzz::fit_and_apply(&table, &Reading { genotypes: Some(bed), ..Reading::default() }, "y", choice));
});

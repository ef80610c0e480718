"""Files that PLINK 1.9 and 2 wrote, and variations on them that both programs read."""

import subprocess

import numpy as np
import pandas as pd
import pytest
import riata
from numpy.testing import assert_allclose

PROGRAMS = ["plink1.9", "plink2"]


@pytest.fixture(autouse=True)
def programs(find_program):
    for program in PROGRAMS:
        find_program(program)


def run(program, arguments):
    subprocess.run([program, *arguments.split(), "--silent", "--memory", "640", "--threads", "1"], check=True)


def rewrite(path, change):
    with open(path) as file:
        lines = [" ".join(change(number, line.split())) + "\n" for number, line in enumerate(file)]
    with open(path, "w") as file:
        file.writelines(lines)


@pytest.fixture
def counts(tmp_path, monkeypatch):
    """Writes study.ped and study.bed. The phenotype is 10 + 3 rs0_A - rs1_A, and the first two samples have no A."""
    monkeypatch.chdir(tmp_path)
    counts = np.random.default_rng(4).binomial(2, 0.25, (60, 4))
    counts[:2] = 0
    with open("study.ped", "w") as ped, open("study.map", "w") as places:
        for number, row in enumerate(counts):
            calls = " ".join(["G G", "A G", "A A"][count] for count in row)
            print(f"f{number} s{number} 0 0 1", 10.5 + 3 * row[0] - row[1], calls, file=ped)
        places.writelines(f"1 rs{index} 0 {100 + index}\n" for index in range(4))
    run("plink1.9", "--file study --make-bed --out study")
    return counts


def truth(counts):
    return 10.5 + 3 * counts[:, 0] - counts[:, 1]


def fit(table="study.bed", target="PHENOTYPE", **options):
    return riata.fit(table, target, lambdas=1e-8, **options)


@pytest.mark.parametrize("program", PROGRAMS)
def test_an_allele_that_no_new_sample_has_counts_zero(counts, program):
    model = fit()
    with open("study.ped") as whole, open("new.ped", "w") as part:
        part.writelines(whole.readlines()[:2])
    run("plink1.9", "--ped new.ped --map study.map --make-bed --out first")
    run(program, "--bfile first --make-bed --out new")
    assert set(pd.read_csv("new.bim", sep="\t", header=None, dtype=str)[4]) <= {"0", "."}
    assert_allclose(model.predict("new.bed"), [10.5, 10.5], atol=1e-5)


@pytest.mark.parametrize(
    ("extension", "change"),
    [
        ("fam", lambda _, fields: [*fields, "7.5"]),
        ("fam", lambda _, fields: ["same", "same", *fields[2:]]),
        ("bim", lambda _, fields: fields[:2] + fields[3:]),
        ("bim", lambda _, fields: [fields[0], "same", *fields[2:]]),
    ],
    ids=["seven fields", "repeated samples", "five fields", "repeated variants"],
)
def test_what_both_programs_read_is_read(counts, extension, change):
    rewrite(f"study.{extension}", change)
    for program in PROGRAMS:
        run(program, "--bfile study --make-bed --out again")
    model = fit()
    assert_allclose(model.coef, [3, -1, 0, 0], atol=1e-5)
    assert_allclose(model.predict("study.bed"), truth(counts), atol=1e-5)


@pytest.mark.parametrize("header", ["", "FID\tIID  PHENO1\n"])
@pytest.mark.parametrize("line", ["{} {} {}\n", "{}\t{}\t{}\n", " {}\t{}  \t{}\n"])
def test_a_phenotype_file_needs_no_header_and_may_mix_tabs_and_spaces(counts, header, line):
    with open("traits", "w") as file:
        file.write(header + "".join(line.format(f"f{n}", f"s{n}", 0.5 + 2 * counts[n, 3]) for n in range(59, -1, -1)))
    run("plink1.9", "--bfile study --pheno traits --make-bed --out merged")
    assert_allclose(fit("merged.bed").coef, [0, 0, 0, 2], atol=1e-5)
    assert_allclose(fit("traits", "PHENO1", genotypes="study.bed").coef, [0, 0, 0, 2], atol=1e-5)


def test_a_row_that_names_several_samples_is_refused_as_in_plink(counts):
    rewrite("study.fam", lambda number, fields: [fields[0], "s0" if number == 1 else fields[1], *fields[2:]])
    table = pd.DataFrame({"IID": [f"s{number}" for number in range(60)], "y": truth(counts)})
    with pytest.raises(ValueError, match="'s0' names 2 samples"):
        fit(table, "y", genotypes="study.bed")
    assert_allclose(fit(table[2:], "y", genotypes="study.bed").coef, [3, -1, 0, 0], atol=1e-5)

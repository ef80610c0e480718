"""PLINK files, as another library writes them, against the same counts in a table."""

import warnings

import numpy as np
import pandas as pd
import pytest
import riata
from bed_reader import to_bed
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore:Filled")

RAW = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]


@pytest.fixture
def study(tmp_path):
    """The path of the genotypes, a shuffled table that lacks some samples, and that table with the counts."""
    random, ids = np.random.default_rng(2), [f"{number:04}" for number in range(201)]
    counts = random.binomial(2, random.uniform(0.1, 0.9, 400), (201, 400)).astype(float)
    traits = pd.DataFrame({"IID": ids, "age": random.normal(size=201), "centre": random.choice(["a", "b", "c"], 201)})
    traits["height"] = counts[:, 7] - counts[:, 300] + random.normal(size=201)
    counts[random.random(counts.shape) < 0.02] = np.nan
    names = {"iid": ids, "sid": [f"rs{index}" for index in range(400)], "pheno": np.where(traits.height > 0, "2", "1")}
    to_bed(tmp_path / "study.bed", counts, names | {"allele_1": ["A"] * 400, "allele_2": ["G"] * 400})
    to_bed(tmp_path / "swapped.bed", 2 - counts, names | {"allele_1": ["G"] * 400, "allele_2": ["A"] * 400})
    whole = traits.join(pd.DataFrame(counts, columns=[f"rs{index}_A" for index in range(400)]))
    order = random.permutation(201)[:190]
    return tmp_path / "study.bed", traits.iloc[order], whole.iloc[order]


def test_a_table_is_joined_by_sample_and_its_covariates_go_unpenalised(study, tmp_path):
    bed, traits, whole = study
    stranger = traits[:1].assign(IID="absent")
    pd.concat([traits, stranger]).rename(columns={"IID": "#IID"}).to_csv(
        path := tmp_path / "traits", sep=" ", index=False
    )
    model = riata.fit(path, "height", genotypes=bed, test_size=0.2)
    expected = riata.fit(whole, "height", id="IID", unpenalized=["age", "centre"], test_size=0.2)
    assert set(model.selected[:2]) == {"rs7_A", "rs300_A"} and {"age", "centre"} < set(model.selected)
    assert_allclose(model.coef, expected.coef, atol=1e-6)
    assert model.test == pytest.approx(expected.test)
    assert {"Left out 1 row with no genotypes.", "Left out 11 genotyped samples that the table lacks."} <= set(
        model.notes
    )
    for genotypes in (bed, tmp_path / "swapped"):
        assert_allclose(model.predict(traits, genotypes=genotypes), expected.predict(whole), atol=1e-6)
    with pytest.raises(ValueError, match="there are no genotypes of 'absent'"):
        model.predict(stranger, genotypes=bed)


def test_a_bed_file_alone_and_its_raw_text_give_one_model(study, tmp_path):
    bed, _, whole = study
    model = riata.fit(bed, "PHENOTYPE")
    assert list(model.classes) == [1, 2] and model.coef[7] > 0
    raw = whole.drop(columns=["age", "centre", "height"]).assign(FID=0, PAT=0, MAT=0, SEX=0, PHENOTYPE=-9)
    raw = raw[[*RAW, *raw.filter(like="rs")]]
    raw.to_csv(tmp_path / "study.raw", sep=" ", index=False, na_rep="NA")
    assert_allclose(model.predict_proba(tmp_path / "study.raw"), model.predict_proba(bed)[whole.index])
    # The cases are the commoner class here, and -9 is no third one.
    raw.assign(PHENOTYPE=np.where(whole.height > -1, 2, [1, -9] * 95)).to_csv(
        tmp_path / "study.raw", sep=" ", index=False, na_rep="NA"
    )
    from_text = riata.fit(tmp_path / "study.raw", "PHENOTYPE")
    assert list(from_text.classes) == [1, 2] and from_text.feature_names[:2] == ["SEX", "rs0_A"]


def test_damaged_files_are_refused(study):
    bed, traits, _ = study
    with pytest.raises(ValueError, match="joined to a table by IID"):
        riata.fit(traits.drop(columns="IID"), "height", genotypes=bed)
    bed.write_bytes(bed.read_bytes()[:-1])
    with pytest.raises(ValueError, match="201 samples and 400 variants take 20403"):
        riata.fit(bed, "PHENOTYPE")
    bed.with_suffix(".bim").write_text("1 rs1 0 5 A G\n1 rs2 0 6 A\n")
    with pytest.raises(ValueError, match=r"study\.bim, line 2: there are 5 fields"):
        riata.fit(bed, "PHENOTYPE")


def write_site(path, counts, **names):
    to_bed(path, counts, {"iid": [f"s{number}" for number in range(len(counts))]} | names)
    return path


@pytest.fixture
def site():
    """The counts of two variants, and a table whose target rises with the first."""
    counts = np.random.default_rng(3).binomial(2, 0.2, (120, 2)).astype(float)
    return counts, pd.DataFrame({"IID": [f"s{number}" for number in range(120)], "y": counts[:, 0] + 1})


def test_variants_at_one_site_stay_apart_and_no_code_blanks_a_call(site, tmp_path):
    (counts, table), names = site, {"sid": [".", "."], "bp_position": [100, 100]}
    bed = write_site(tmp_path / "a.bed", counts, **names, allele_1=["G", "T"], allele_2=["A", "G"])
    swapped = write_site(tmp_path / "b.bed", 2 - counts, **names, allele_1=["A", "G"], allele_2=["G", "T"])
    model = riata.fit(table, "y", genotypes=bed, lambdas=1e-9, na=[0])
    for genotypes in (bed, swapped):
        assert_allclose(model.predict(table, genotypes=genotypes), table.y, atol=1e-6)


def test_the_other_strand_is_pointed_out_and_a_repeated_sample_is_one_subject(site, tmp_path):
    (counts, table), names = site, {"sid": ["rs1", "rs2"], "allele_1": ["A", "A"], "allele_2": ["T", "G"]}
    bed = write_site(tmp_path / "a.bed", counts, **names, fid=["one"] * 120)
    model = riata.fit(pd.concat([table, table]).assign(FID=["one"] * 130 + ["two"] * 110), "y", genotypes=bed)
    folds = model.cv.fold_ids
    assert model.to_dict()["rows"] == 130 and (folds[:10] == folds[120:130]).all() and (folds[130:] == -1).all()
    with pytest.warns(UserWarning, match="Check the strand of rs1_A"):
        model.predict(table, genotypes=write_site(tmp_path / "b.bed", 2 - counts, **names))
    with warnings.catch_warnings(action="error"):
        model.predict(table, genotypes=bed)


def test_a_zero_beside_cases_and_controls_is_missing_unless_it_is_a_count(site, tmp_path):
    (counts, table), bed = site, write_site(tmp_path / "a.bed", site[0])
    table = table.assign(y=np.arange(120) % 3)
    model = riata.fit(table, "y", genotypes=bed)
    assert list(model.classes) == [1, 2] and model.to_dict()["rows"] == 80
    with pytest.warns(UserWarning, match="Left out 40 rows with no value of 'y'"):
        model.score(table, genotypes=bed)
    assert riata.fit(table, "y", genotypes=bed, family="poisson").to_dict()["rows"] == len(counts)

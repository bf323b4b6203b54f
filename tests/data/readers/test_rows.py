from datetime import date

import polars as pl
import pytest

from tests.data.canonical import baskets, cells, opened
from veilmine.data.readers import load_map
from veilmine.errors import InputError

STAYS = """\
Patient,Age,Admitted,Code,Weight
p1,17,03/02/2024,E11.9,250
p2,40,31/12/2023,E119,70
p2,41,01/06/2024,I10,71
p3,N/A,31/12/2024,Z99,80
p4,65,05/01/2024,,90
"""


def ages(write, **options):
    return cells(opened(write(STAYS), table=True, **options))["age"]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age >= 18", ["40", "41", "65"]),
        ("AGE IS NULL OR code LIKE 'E11%'", ["17", "40", None]),
        ("weight = '250'", ["17"]),
        ("weight IN (70, 90)", ["40", "65"]),
        ("admitted BETWEEN '2024-02-01' AND '2024-12-31'", ["17", "41", None]),
        ("EXTRACT(year FROM admitted) = 2023", ["40"]),
        ("admitted >= DATE '2024-06-01'", ["41", None]),
        ("age > 9 AND weight LIKE '7%' AND admitted < '2024-01-01 12:00:00'", ["40"]),
        ("code IN ('i10', 'z99')", ["41", None]),
        ("admitted LIKE '2023%'", ["40"]),
        ("1 = 0", []),
    ],
)
def test_filters(write, where, kept):
    assert ages(write, where=where, date_format="%d/%m/%Y") == kept
    assert ages(write, cohort=where, date_format="%d/%m/%Y") == kept


def test_a_cohort_and_a_sites_own_filter_both_apply(write):
    dataset = opened(write(STAYS), table=True, where="age > 18", cohort="age < 50")
    assert cells(dataset)["age"] == ["40", "41"]
    assert "rows left out: 3 by the filter" in dataset.summary


def test_a_filter_suits_a_site_with_no_rows_or_no_values(write):
    cohort = "age >= 18 AND EXTRACT(year FROM day) = 2024 AND code LIKE 'E%'"
    for rows in ("", ",,E1\n"):
        assert opened(write("age,day,code\n" + rows), table=True, cohort=cohort).rows == 0


def test_a_filter_understands_truths_and_decimal_commas(write):
    path = write("bmi;smoker\n9,5;TRUE\n31,5;True\n40;false\n")
    assert cells(opened(path, table=True, where="bmi > 30 AND smoker"))["bmi"] == ["31.5"]


@pytest.mark.parametrize("days", [["2024-01-31", "2023-12-01"], [date(2024, 1, 31), date.min]])
def test_iso_and_typed_dates_need_no_format(days):
    assert opened(pl.DataFrame({"day": days}), table=True, where="day >= '2024-01-01'").rows == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "admitted > '2024-01-01'"}, "--date-format"),
        ({"where": "admitted > '2024-01-01'", "date_format": "%m/%d/%Y"}, "31/12/2023"),
        ({"where": "aeg > 3"}, "Did you mean 'Age'"),
        ({"where": "age >"}, "not a SQL expression"),
        ({"where": "age + 1"}, "true or false"),
        ({"where": "code > 3"}, "cannot be applied"),
        ({"rename": "years=stay"}, "no column 'years'"),
        ({"rename": "weight=age"}, "Two columns"),
        ({"id_column": "patient"}, "line 3 and line 4"),
        ({"id_column": "code", "where": "age > 18"}, "'Code' is empty on line 6"),
    ],
)
def test_bad_options_name_their_cause(write, options, message):
    with pytest.raises(InputError, match=message):
        ages(write, **options)


def test_dates_in_a_stated_form_meet_those_of_other_sites(write):
    found = cells(opened(write(STAYS), table=True, date_format="%d/%m/%Y"))
    assert found["admitted"][:2] == ["2024-02-03", "2023-12-31"]
    frame = pl.DataFrame({"day": [20240203, 20231231]})
    dataset = opened(frame, date_format="%Y%m%d", where="day > '2024-01-01'")
    assert cells(dataset) == {"day": ["2024-02-03"]}


def test_other_options_use_the_new_names(write):
    dataset = opened(write(STAYS), table=True, rename="WEIGHT=kg", where="kg < 71")
    assert cells(dataset)["kg"] == ["70"]


def test_a_persons_first_row_in_the_cohort_is_kept(write):
    dataset = opened(write(STAYS), table=True, person_column="patient")
    assert cells(dataset)["age"] == ["17", "40", None, "65"]
    assert "Patient" not in dataset.columns
    assert ages(write, person_column="patient", where="age > 40") == ["41", "65"]


def test_a_persons_first_basket_is_kept(write):
    path = write("who,bill,item\np,1,a\np,2,c\nq,3,a\np,1,b\n")
    dataset = opened(path, basket_column="bill", item_column="item", person_column="who")
    assert baskets(dataset) == [{"a", "b"}, {"a"}]


def test_ids_are_canonical(write):
    dataset = opened(write("id,a\n17850.0,x\n007,x\n7,x\n C1 ,x\n1.10,x\n"), id_column="id")
    assert dataset.ids.to_list() == ["17850", "007", "7", "c1", "1.10"]
    assert dataset.columns == ["a"]
    for ids in ([17850], [17850.0], ["17850"]):
        assert opened(pl.DataFrame({"id": ids, "a": "x"}), id_column="id").ids[0] == "17850"
    with pytest.raises(InputError, match="too long for floats"):
        opened(pl.DataFrame({"id": [2.0**60], "a": "x"}), id_column="id")


def test_the_cells_of_an_id_do_not_run_together():
    frame = pl.DataFrame({"ward": ["1", "11"], "bed": ["11", "1"], "a": "x"})
    assert opened(frame, id_column="ward,bed").ids.n_unique() == 2


def test_an_empty_id_is_found_on_its_line(write):
    with pytest.raises(InputError, match="line 7"):
        opened(write('Wards\n\nid,note\n1,"two\nlines"\n\n,x\n'), table=True, id_column="id")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,item\n7,a\n9,\n8,b\n7.0,b\n", {"item_column": "item"}),
        ("id,a,b\n7,1,1\n9,0,0\n8,0,1\n", {}),
    ],
)
def test_baskets_keep_their_ids(write, text, options):
    dataset = opened(write(text), id_column="id", **options)
    assert (dataset.ids.to_list(), baskets(dataset)) == (["7", "8"], [{"a", "b"}, {"b"}])


def test_a_map_groups_items_and_counts_what_it_misses(write):
    path = write("code,group\nE11.9,Diabetes\nI10,hypertension\n", "map.csv")
    rows = [["E11.9", "e119"], ["I10", "Z99"]]
    for dataset in (opened(rows, map=path), opened(rows, code_map=load_map(path))):
        assert baskets(dataset) == [{"diabetes"}, {"hypertension", "z99"}]
        assert "the map misses 25.0% of codes (1 of 4)" in dataset.summary


@pytest.mark.parametrize(
    ("header", "options"), [("", {}), ("code,group\n", {}), ("", {"map_column": "code"})]
)
def test_a_map_changes_only_a_tables_columns_of_codes(write, header, options):
    path = write(header + "E119,diabetes\n250,diabetes\n", "map.csv")
    found = cells(opened(write(STAYS), table=True, map=path, **options))
    assert found["code"] == ["diabetes", "diabetes", "i10", "z99", None]
    assert found["weight"][0] == "250"


def test_numeric_codes_need_their_column_named(write):
    with pytest.raises(InputError, match="--map-column"):
        ages(write, code_map={"250": "diabetes"})


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,x\nA,y\n", "line 2, 'A' gets a second"), ("a,x\nb,\n", "line 2"), ("a,b,c\n", "3 cells")],
)
def test_bad_maps(write, text, message):
    with pytest.raises(InputError, match=message):
        load_map(write(text))


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("True", "false"), ("yes", "No")])
@pytest.mark.parametrize(
    ("where", "rows"),
    [("f = true", 2), ("f <> TRUE", 1), ("f IS FALSE", 1), ("f", 2)],
)
def test_truths_in_text(write, yes, no, where, rows):
    path = write(f"f,y\n{yes},a\n{no},b\n{yes},a\n")
    assert opened(path, table=True, where=where).rows == rows
    assert opened(path, table=True, where=f"f = '{no}'").rows == 1
    assert opened(path, table=True, where=[where, "y <> 'f'"]).rows == rows


def test_a_site_may_have_the_new_name_already(write):
    assert opened(write("sex,y\nm,1\n"), table=True, rename=["gender=sex"]).columns == ["sex", "y"]

"""What the phrases of time mean, in a query and in `happened_at`."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hipocampo import Draft, Filters, InvalidInput, NamedPeriod, parse, times
from hipocampo.plugins.search.router.periods import read_time

MEXICO = ZoneInfo("America/Mexico_City")
THURSDAY = datetime(2025, 12, 11, 20, tzinfo=MEXICO)  # In UTC it is Friday.
WORDS = """in en de el la last next hace ago since dentro mañana pasado ayer at a las 0 3 29 31 999
    25:61 10:30 pm feb may 1900 2099 years días horas weekend monday 03/04/2026 0001-01-01"""


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("yesterday", "2025-12-10", "2025-12-10"),
        ("¿qué hice anoche?", "2025-12-10", "2025-12-10"),
        ("antes de ayer", "2025-12-09", "2025-12-09"),
        ("the day before yesterday", "2025-12-09", "2025-12-09"),
        ("¿qué tengo mañana?", "2025-12-12", "2025-12-12"),
        ("¿qué tengo mañana por la mañana?", "2025-12-12", "2025-12-12"),
        ("¿qué hice esta mañana?", "2025-12-11", "2025-12-11"),
        ("ayer por la mañana", "2025-12-10", "2025-12-10"),
        ("pasado mañana", "2025-12-13", "2025-12-13"),
        ("¿qué tengo el 15 de enero?", "2026-01-15", "2026-01-15"),
        ("¿qué hice el 15 de enero?", "2025-01-15", "2025-01-15"),
        ("what do I have in January", "2026-01-01", "2026-01-31"),
        ("what did I have planned for Jan 15", "2025-01-15", "2025-01-15"),
        ("what's on Friday?", "2025-12-12", "2025-12-12"),
        ("what did I do Friday", "2025-12-05", "2025-12-05"),
        ("next Thursday", "2025-12-18", "2025-12-18"),
        ("el lunes que viene", "2025-12-15", "2025-12-15"),
        ("Friday next week", "2025-12-19", "2025-12-19"),
        ("la semana que viene", "2025-12-15", "2025-12-21"),
        ("el próximo mes", "2026-01-01", "2026-01-31"),
        ("este fin de semana", "2025-12-13", "2025-12-14"),
        ("last weekend", "2025-12-06", "2025-12-07"),
        ("in three days", "2025-12-14", "2025-12-14"),
        ("dentro de dos días", "2025-12-13", "2025-12-13"),
        ("the next 3 days", "2025-12-11", "2025-12-14"),
        ("las últimas 24 horas", "2025-12-10", "2025-12-11"),
        ("what have I worked on since Monday", "2025-12-08", "2025-12-11"),
        ("25/12/2025", "2025-12-25", "2025-12-25"),
    ],
)
def test_questions_that_are_only_about_time(query, first, last):
    asked = read_time(query, THURSDAY)
    days = asked.period.start.date(), times.just_before(asked.period.end).date()
    assert (*map(str, days), asked.has_subject) == (first, last, False)


@pytest.mark.parametrize(
    "query",
    [
        "corro por la mañana",
        "el turno de mañana",
        "the migration finished in 3 days",
        "Black Friday prices",
        "the invoice of 03/04/2026",
    ],
)
def test_words_that_name_no_period(query):
    assert read_time(query, THURSDAY).period is None


@pytest.mark.parametrize(
    "query",
    ["where did I work in March", "¿quién está mañana?", "dentist tomorrow", '"yesterday"', "🙂"],
)
def test_questions_with_a_subject(query):
    assert read_time(query, THURSDAY).has_subject


def test_a_verb_is_not_taken_for_this_morning():
    assert read_time("¿quién está mañana?", THURSDAY).period.start.day == 12


@pytest.mark.parametrize(
    ("query", "latest"),
    [
        ("latest release", True),
        ("the most recent deploy", True),
        ("when did I last see the dentist", True),
        ("la última versión", True),
        ("errores recientes", True),
        ("pull nginx:latest", False),
        ("what is my last name", False),
        ("how long does the battery last", False),
        ("errors in the last 10 days", False),
    ],
)
def test_asking_for_the_latest(query, latest):
    assert read_time(query, THURSDAY).latest is latest


def happened(value, zone=MEXICO):
    return parse(Draft, {"target": "t", "content": "c", "happened_at": value}, zone).happened_at


@pytest.mark.parametrize(
    ("phrase", "days", "clock"),
    [
        ("mañana", 1, ""),
        ("Yesterday", -1, ""),
        ("hace dos semanas", -14, ""),
        ("in 3 days", 3, ""),
        ("mañana por la mañana", 1, ""),
        ("mañana a las 10 de la mañana", 1, " 10:00-06:00"),
        ("ayer a las 5 de la tarde", -1, " 17:00-06:00"),
        ("tomorrow at 6pm", 1, " 18:00-06:00"),
        ("yesterday 23:30", -1, " 23:30-06:00"),
    ],
)
def test_phrases_in_happened_at(phrase, days, clock):
    day = datetime.now(MEXICO).date() + timedelta(days=days)
    assert times.show(happened(phrase), MEXICO) == f"{day}{clock}"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("2026-03-10", "2026-03-10"),
        (date(2026, 3, 10), "2026-03-10"),
        ("2026-03-10T00:00:00Z", "2026-03-10"),
        ("martes, 10 de marzo de 2026", "2026-03-10"),
        ("25/12/2026", "2026-12-25"),
        ("2026-03-09T18:00", "2026-03-09 18:00-06:00"),
        ("2026-03-10T08:00+08:00", "2026-03-09 18:00-06:00"),
        ("2021-07-01T19:00", "2021-07-01 19:00-05:00"),
    ],
)
def test_a_day_stays_a_day_and_an_instant_stays_an_instant(given, shown):
    assert times.show(happened(given), MEXICO) == shown
    assert happened(happened(given)) == happened(given)


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ("03/04/2026", "could be 2026-03-04 or 2026-04-03"),
        ("el viernes", "could be"),
        ("tomorrow at 5", "could be at 05:00 or 17:00"),
        ("whenever", "must be one day"),
        ("May 2023", "must be one day"),
        ("2026-02-30", "must be one day"),
        ("not yesterday", "must be one day"),
    ],
)
def test_an_unclear_time_is_refused(given, problem):
    with pytest.raises(InvalidInput, match=f"happened_at: {problem}"):
        happened(given)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=5).map(" ".join))
def test_any_text_is_read_or_refused(text):
    period = read_time(text, THURSDAY).period
    assert period is None or period.start <= period.end
    try:
        assert happened(text).tzinfo
        assert parse(Filters, {"created_before": text}, MEXICO).created_before.tzinfo
    except InvalidInput as error:
        assert str(error).startswith(("happened_at: ", "created_before: "))


@pytest.mark.parametrize("name", ["America/Mexico_City", "Asia/Shanghai", "Pacific/Kiritimati"])
def test_the_distance_to_a_period_is_zero_only_inside(name):
    zone = ZoneInfo(name)
    start = datetime(2026, 3, 10, tzinfo=zone)
    period = NamedPeriod(start, start + timedelta(days=1), 1)
    days = [datetime(2026, 3, day, tzinfo=UTC) for day in (9, 10, 11)]
    assert [bool(period.distance(day)) for day in days] == [True, False, True]
    assert not period.distance(start) and period.distance(period.end)
    assert period.distance(start - timedelta(hours=3)) == timedelta(hours=3)


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("where did I work from March to May?", "2025-03-01", "2025-05-31"),
        ("what did I do from November to February 2024", "2023-11-01", "2024-02-29"),
        ("from March 2023 to June, where did I live", "2023-03-01", "2023-06-30"),
        ("¿dónde vivía entre 2019 y 2021?", "2019-01-01", "2021-12-31"),
        ("¿qué hice del 3 al 10 de marzo?", "2025-03-03", "2025-03-10"),
        ("gastos de viaje de marzo a mayo de 2024", "2024-03-01", "2024-05-31"),
        ("between 2024-01-05 and 2024-02-01", "2024-01-05", "2024-02-01"),
        ("from last Monday to yesterday", "2025-12-08", "2025-12-10"),
        ("the move from npm to pnpm in March", "2025-03-01", "2025-03-31"),
        ("raised from 2000 to 2048 yesterday", "2025-12-10", "2025-12-10"),
    ],
)
def test_a_range_is_one_period(query, first, last):
    period = read_time(query, THURSDAY).period
    days = period.start.date(), times.just_before(period.end).date()
    assert tuple(map(str, days)) == (first, last)

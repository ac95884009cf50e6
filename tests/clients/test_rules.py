"""Recurrence rules give the dates that python-dateutil gives."""

import http.client
import json
import random
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest

from server import Server

rrule = pytest.importorskip("dateutil.rrule", reason="one environment is enough")

RULES = 5000
DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
ZONES = ["UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"]
# Years with a week 53, with a leap day, and the century that has none.
YEARS = [2020, 2024, 2026, 2027, 2028, 2032, 2096, 2099]
# dateutil looks for a next date until the year 9999. Its calendar is the same 7,600 years on, and the search short.
SHIFT = 7600


def some(rng, values, most=3):
    return ",".join(str(value) for value in rng.sample(list(values), rng.randint(1, most)))


def seeded_rule(rng, start):
    frequency = rng.choice(["DAILY", "WEEKLY", "WEEKLY", "MONTHLY", "MONTHLY", "YEARLY"])
    parts = {"FREQ": frequency}
    if rng.random() < 0.6:
        parts["INTERVAL"] = rng.choice([2, 2, 3, 4, 5, 13] if frequency != "YEARLY" else [1, 2, 4])
    if rng.random() < 0.3:
        parts["BYMONTH"] = some(rng, [1, 2, 2, 3, 6, 10, 11, 12], 4)
    if rng.random() < 0.6:
        places = [1, 2, 4, 5, -1, -4] + ([20, 52, 53, -52] if frequency == "YEARLY" and "BYMONTH" not in parts else [])
        is_numbered = frequency in ("MONTHLY", "YEARLY") and rng.random() < 0.5
        parts["BYDAY"] = some(rng, [f"{n}{day}" for n in places for day in DAYS] if is_numbered else DAYS, 4)
    if frequency != "WEEKLY" and rng.random() < (0.15 if "BYDAY" in parts else 0.6):
        parts["BYMONTHDAY"] = some(rng, [1, 2, 13, 15, 28, 29, 30, 31, -1, -2, -31])
    if frequency != "DAILY" and any(name.startswith("BY") for name in parts) and rng.random() < 0.25:
        parts["BYSETPOS"] = some(rng, [1, 2, -1, -2], 2)
    if rng.random() < 0.4:
        parts["WKST"] = rng.choice(DAYS)
    if rng.random() < 0.2:
        parts["COUNT"] = rng.randint(1, 40)
    elif rng.random() < 0.2:
        parts["UNTIL"] = start + timedelta(days=rng.randint(0, 900))
    return parts


def written(parts, shift=0):
    def text(value):
        return f"{value.year + shift}{value:%m%d}" if isinstance(value, date) else value

    return ";".join(f"{name}={text(value)}" for name, value in parts.items())


def dates_of(parts, start):
    first = datetime.combine(start.replace(year=start.year + SHIFT), time())
    return (at.date().replace(year=at.year - SHIFT) for at in rrule.rrulestr(written(parts, SHIFT), dtstart=first))


def test_5000_seeded_rules_give_the_dates_and_instants_of_dateutil():
    rng, compared, refused = random.Random(16), [], 0
    with Server() as server:
        headers = {"Authorization": f"Bearer {server.token()}"}
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
        for _ in range(RULES):
            month, day = rng.choice([(12, rng.randint(25, 31)), (2, 28), (rng.randint(1, 12), rng.randint(1, 28))])
            start = date(rng.choice(YEARS), month, day) + timedelta(days=rng.randint(0, 3))
            parts, zone = seeded_rule(rng, start), rng.choice(ZONES)
            is_bounded = "COUNT" in parts or "UNTIL" in parts
            first = start + timedelta(days=-7 if is_bounded else rng.choice([-7, rng.randint(0, 3000)]))
            last = first + timedelta(days=366)
            draft = {"zone_id": "lobby", "task_type": "routine", "rrule": written(parts), "timezone": zone}
            draft |= {"start_date": str(start), "time_slots": [{"start": "02:15", "end": "05:00"}]}
            arguments = {"date_from": str(first), "date_to": str(last), "draft": draft}
            connection.request("POST", "/api/tools/task_preview", json.dumps(arguments), headers)
            reply = json.load(connection.getresponse())

            if not reply["success"]:
                assert "never occurs" in reply["error"], draft
                assert next(dates_of(parts, start), date.max).year > start.year + 39, draft
                refused += 1
                continue
            dates = [day for day in takewhile(last.__ge__, dates_of(parts, start)) if day >= first]
            expected = [(str(day), datetime.combine(day, time(2, 15), ZoneInfo(zone)).astimezone(UTC)) for day in dates]
            found = reply["data"]["occurrences"]
            assert [(one["date"], datetime.fromisoformat(one["scheduled_start"])) for one in found] == expected, draft
            compared += dates

    assert 0 < refused < RULES / 10
    assert sum(day.isocalendar().week == 53 for day in compared) > 500
    assert sum((day.month, day.day) == (2, 29) for day in compared) > 50

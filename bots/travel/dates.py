"""Days and times of day. Patterns here find the phrase, and dateutil does the calendar work.

Searching a whole sentence with a date library misreads requests: "table for 4 at 7" becomes 7 April.
"""

import re
from datetime import date, datetime, timedelta

from bots.travel.words import Unusable, Words, pattern

DAY_MINUTES = 24 * 60

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = (
    r"(?:mon(?:day)?|tue(?:s|sday)?|wed(?:s|[ne]+sday)?|thu(?:rs?|rsday)?|fri(?:day)?|sat(?:[ue]rday)?"
    r"|sun(?:day)?)s?"
)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may(?! i\b| be\b)|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_NTH = r"\d\d?(?:st|nd|rd|th)"
_NO_UNIT = r"(?![:.]\d| ?(?:people|person|nights?|guests?|adults?|of us|[ap]m|stars?)\b)"
_YEAR = r"(?:,? (?:19|20)\d\d)?"
_CALENDAR = (
    rf"\d{{4}}-\d\d?-\d\d?|\d\d?/\d\d?(?:/\d{{2,4}})?|\d\d?\.\d\d?\.\d{{4}}"
    rf"|(?!(?<=for )\d\d? {_MONTH} \d\d?(?:st|nd|rd|th)?\b{_NO_UNIT})(?<![:.])"
    rf"\d\d?(?:st|nd|rd|th)? ?(?:of )?{_MONTH}{_YEAR}"
    rf"|{_MONTH} (?:the )?\d\d?(?:st|nd|rd|th)?\b{_NO_UNIT}{_YEAR}"
)
DAY = (
    rf"(?:{_WEEKDAY},? )?(?:the )?(?:(?P<calendar>{_CALENDAR})|(?P<nth>{_NTH})(?! (?:one|option|train)))"
    rf"|(?P<shift>next week,? (?:on )?|a week (?:on|from) |next |last |this )?"
    rf"(?P<weekday>{_WEEKDAY}|weekend)(?P<later> (?:of )?(?:next week|after next))?"
    r"|in (?P<count>\d{1,4}|a) (?P<unit>day|week|fortnight|month)s?"
    r"|(?P<near>day after tomorrow|tomorrow|today|tonight|yesterday|last (?:night|week|month|year)"
    r"|this (?:morning|afternoon|evening))|(?P<feast>christmas(?: eve| day)?|new years (?:eve|day))"
)
SHORT_RANGE = (
    r"(?:the )?(?P<first>\d\d?)(?:st|nd|rd|th)? ?(?:-|to|until"
    r"|till) ?(?:the )?(?P<last>\d\d?)(?:st|nd|rd|th)?"
    rf" (?:of )?(?P<month>{_MONTH})",
    rf"(?P<month>{_MONTH}) (?P<first>\d\d?)(?:st|nd|rd|th)? ?(?:-|to|until|till) ?(?P<last>\d\d?)"
    rf"(?:st|nd|rd|th)?\b{_NO_UNIT}(?! {_MONTH})",
)
_FEASTS = {"christmas eve": "24 dec", "new years eve": "31 dec", "new years day": "1 jan"}

TIME = (
    r"(?P<part>half past |half |quarter past |quarter to )?"
    r"(?:(?<![\d£$/-])(?P<hour>\d\d?)(?:(?:[:.h]|(?= ?(?:15|30|45|00)\b) ?)(?P<minute>\d\d))?"
    r" ?(?P<mark>[ap]m|o ?clock|ish)?|(?P<word>noon|midday|midnight))"
)
_TIME_CUE = r"\b(?:at|by|after|before|around|about|until)|@"


def to_date(found: re.Match[str], today: date) -> date:
    """The date that a match of DAY means. With no year or week given, it is the next such day."""
    from dateutil.relativedelta import relativedelta

    if found["calendar"]:
        return calendar_date(found["calendar"], today)
    if found["feast"]:
        return calendar_date(_FEASTS.get(found["feast"], "25 dec"), today)
    if found["nth"]:
        return day_of_month(int(found["nth"][:-2]), today)
    if found["unit"]:
        count = 1 if found["count"] == "a" else int(found["count"])
        if found["unit"] == "month":
            return today + relativedelta(months=count)
        return today + timedelta(count * {"day": 1, "week": 7, "fortnight": 14}[found["unit"]])
    if near := found["near"]:
        past = near == "yesterday" or near.startswith("last")
        return today + timedelta(-1 if past else {"tomorrow": 1, "day after tomorrow": 2}.get(near, 0))
    weekday = 5 if found["weekday"] == "weekend" else _WEEKDAYS.index(found["weekday"][:3])
    coming = today + relativedelta(weekday=weekday)
    shift = found["shift"] or ""
    if shift == "last ":
        return coming - timedelta(7)
    if shift.startswith("next") or found["later"]:
        return today + timedelta((14 if "after" in (found["later"] or "") else 7) - today.weekday() + weekday)
    return coming + timedelta(7 if shift.startswith("a week") else 0)


def calendar_date(phrase: str, today: date) -> date:
    from dateutil import parser

    def in_year(year: int) -> date:
        # A lone "31 feb" would be taken for February 2031, so the year is always spelled out.
        dated = phrase if has_year else f"{phrase}{'/' if '/' in phrase else ' '}{year}"
        return parser.parse(dated.replace("the ", ""), dayfirst="-" not in phrase).date()

    has_year = bool(re.search(r"\d{4}|/\d+/", phrase))
    try:
        day = in_year(today.year)
        # A day that has only just gone is more likely a slip than a plan for next year.
        return in_year(today.year + 1) if not has_year and (today - day).days > 14 else day
    except (ValueError, OverflowError):
        raise Unusable("That date isn't on the calendar.") from None


def day_of_month(number: int, today: date) -> date:
    for ahead in range(63):
        if (day := today + timedelta(ahead)).day == number:
            return day
    raise Unusable("That date isn't on the calendar.")


def same_week(day: date, planned: date) -> date:
    """The same weekday as `day`, near a plan: "make it Saturday" keeps a stay in June in June."""
    return day + timedelta(weeks=max(0, round((planned - day).days / 7)))


def bookable(day: date, today: date) -> date:
    if day < today:
        raise Unusable(f"That date has passed: today is {show_day(today.isoformat())}.")
    if (day - today).days > 366:
        raise Unusable("I can book up to a year ahead.")
    return day


def find_times(words: Words, *, bare: bool) -> list[re.Match[str]]:
    """Mentions of a time. A plain number counts only after a word such as "at", or if `bare`."""
    return [
        found
        for found in words.find(TIME)
        if bare
        or any(found[group] for group in ("part", "minute", "mark", "word"))
        or words.follows(_TIME_CUE, found.start())
    ]


def to_minutes(found: re.Match[str], words: Words, *, near: int) -> int:
    """Minutes after midnight. With no am or pm, it is whichever reading is closer to `near`."""
    if found["word"]:
        return DAY_MINUTES - 1 if found["word"] == "midnight" else 12 * 60
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    if hour > 23 or minute > 59:
        raise Unusable("That isn't a time on the clock: try something like 7pm or 19:30.")
    minute += {"half past ": 30, "half ": 30, "quarter past ": 15, "quarter to ": -15}.get(found["part"], 0)
    if hour > 12 or (found["hour"].startswith("0") and found["mark"] != "pm"):
        return (hour * 60 + minute) % DAY_MINUTES
    am = (hour % 12 * 60 + minute) % DAY_MINUTES
    pm = (am + 12 * 60) % DAY_MINUTES
    if found["mark"] in ("am", "pm"):
        return am if found["mark"] == "am" else pm
    if words.has("(?<!good )(?:afternoon|evening)|tonight|night"):
        return pm
    if words.has("(?<!good )morning|breakfast"):
        return am
    return min(pm, am, key=lambda reading: abs(reading - near))


def mentions_day(text: str) -> bool:
    return bool(pattern(DAY).search(text))


def minutes_now(now: datetime) -> int:
    return now.hour * 60 + now.minute


def show_time(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def show_day(iso: str) -> str:
    day = date.fromisoformat(iso)
    return f"{day:%A} {day.day} {day:%B}"

"""Groups, and the rules that say which may use which door and when."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from edge_auth.api.base import Base
from edge_auth.audit.entry import Event, Note
from edge_auth.errors import UsageError
from edge_auth.members.credentials import clean_group, clean_name
from edge_auth.members.rules import OFFICE, Holiday, Mode, Period, Rule, Rules
from edge_auth.members.schedule import Schedule, first_moment

MAX_OF_A_KIND = 200


class RuleListing(NamedTuple):
    """None is every door, everybody, or always."""

    door: str | None
    group: str | None
    schedule: str | None

    def __str__(self) -> str:
        return f"{self.door or 'every door'}: {self.group or 'everybody'}, {self.schedule or 'always'}"


class PeriodListing(NamedTuple):
    door: str
    mode: str
    schedule: str

    def __str__(self) -> str:
        return f"{self.door}: {self.mode.replace('_', ' ')}, {self.schedule}"


@dataclass(frozen=True)
class RulesListing:
    """`open_to_all` are the doors that no rule covers, which admit every member. `log_days` is the retention period."""

    doors: tuple[str, ...]
    rules: tuple[RuleListing, ...]
    open_to_all: tuple[str, ...]
    periods: tuple[PeriodListing, ...]
    holidays: tuple[Holiday, ...]
    log_days: int | None


class SiteRules(Base):
    def groups(self) -> dict[str, int]:
        """How many members each group has. A group exists while a member or a rule has it."""
        from edge_auth.members.listing import groups_by_member

        with self._device.members() as members, members.transaction(write=False):
            sizes = Counter(group for groups in groups_by_member(members).values() for group in groups)
            return {
                group: sizes[group] for group in sorted({*sizes, *filter(None, (r.group for r in members.rules.rules))})
            }

    def rules(self) -> RulesListing:
        with self._device.members() as members:
            return _listing(members.rules)

    def add_rule(
        self, *, door: str | None = None, group: str | None = None, schedule: str | None = None
    ) -> RulesListing:
        """Let a group, or everybody, through a door, or through every door that has no rule of its own.

        A door that no rule covers admits every member. Once one does, it admits only those whom a rule lets in.
        """
        return self._edit_rule(door, group, schedule, add=True)

    def remove_rule(
        self, *, door: str | None = None, group: str | None = None, schedule: str | None = None
    ) -> RulesListing:
        """The rule with exactly these values. See `open_to_all` in the result."""
        return self._edit_rule(door, group, schedule, add=False)

    def add_period(self, mode: str, schedule: str, *, door: str | None = None) -> RulesListing:
        """Weekly hours in which a door is "open" or "badge_only". On a holiday, only `holiday` hours count."""
        return self._edit_period(mode, schedule, door, add=True)

    def remove_period(self, mode: str, schedule: str, *, door: str | None = None) -> RulesListing:
        return self._edit_period(mode, schedule, door, add=False)

    def add_holiday(self, first: date | str, last: date | str | None = None, *, name: str = "") -> RulesListing:
        """Days on which weekly hours do not apply, unless they say `holiday`. Those without hours are not affected."""
        days = [first_moment(day).date().isoformat() for day in (first, first if last is None else last)]
        if days[1] < days[0]:
            raise UsageError(f"The last day, {days[1]}, lies before the first. Swap them.")
        holiday = Holiday(days[0], days[1], name and clean_name(name))

        def edit(rules: Rules) -> tuple[Rules, str]:
            others = (each for each in rules.holidays if each[:2] != holiday[:2])
            return replace(rules, holidays=tuple(sorted([*others, holiday]))), f"holiday added: {' '.join(holiday)}"

        return self._edit_rules(edit)

    def remove_holiday(self, first: date | str) -> RulesListing:
        """The holiday that begins on this day."""
        day = first_moment(first).date().isoformat()

        def edit(rules: Rules) -> tuple[Rules, str]:
            if (kept := tuple(each for each in rules.holidays if each.first != day)) == rules.holidays:
                raise UsageError(f"No holiday begins on {day}. `edge-auth holiday` lists them.")
            return replace(rules, holidays=kept), f"holiday removed: {day}"

        return self._edit_rules(edit)

    def _edit_rule(self, door: str | None, group: str | None, schedule: str | None, *, add: bool) -> RulesListing:
        def edit(rules: Rules) -> tuple[Rules, str]:
            door_id = None if door is None else rules.door_named(door).id
            hours = None if schedule is None else Schedule.parse(schedule).text
            rule = Rule(door_id, None if group is None else clean_group(group), hours)
            if not (add or rule in rules.rules):
                raise UsageError(f"There is no rule for {_listed(rules, rule)}. `edge-auth rule` lists them.")
            kept = (*(each for each in rules.rules if each != rule), *[rule] * add)
            return replace(rules, rules=kept), f"rule {'added' if add else 'removed'}: {_listed(rules, rule)}"

        return self._edit_rules(edit)

    def _edit_period(self, mode: str, schedule: str, door: str | None, *, add: bool) -> RulesListing:
        if mode not in (Mode.OPEN, Mode.BADGE_ONLY):
            raise UsageError(f"A period is open or badge_only, not {mode!r}.")

        def edit(rules: Rules) -> tuple[Rules, str]:
            period = Period(one_door(rules, door), mode, Schedule.parse(schedule).text)
            words = PeriodListing(rules.door_name(period.door), *period[1:])
            if not (add or period in rules.periods):
                raise UsageError(f"There is no period {words}. `edge-auth period` lists them.")
            kept = (*(each for each in rules.periods if each != period), *[period] * add)
            return replace(rules, periods=kept), f"period {'added' if add else 'removed'}: {words}"

        return self._edit_rules(edit)

    def _edit_rules(self, edit: Callable[[Rules], tuple[Rules, str]]) -> RulesListing:
        with self._device.members() as members, members.transaction():
            members.require_office()
            rules, detail = edit(members.rules)
            if max(map(len, (rules.rules, rules.periods, rules.holidays))) > MAX_OF_A_KIND:
                raise UsageError(f"There can be {MAX_OF_A_KIND} rules, periods and holidays each. Remove some first.")
            members.rules = rules
        self._device.note(Note(Event.RULES_CHANGED, detail=detail))
        return _listing(rules)


def one_door(rules: Rules, name: str | None) -> str:
    """The id of the named door. Of several, none is opened unless it is named."""
    if name is None and rules.remote_doors:
        raise UsageError(f"Name the door: {', '.join(door.name for door in rules.active_doors)}.")
    return OFFICE if name is None else rules.door_named(name).id


def _listed(rules: Rules, rule: Rule) -> RuleListing:
    return RuleListing(rule.door and rules.door_name(rule.door), rule.group, rule.schedule)


def _listing(rules: Rules) -> RulesListing:
    active = {door.id: door.name for door in rules.active_doors}
    return RulesListing(
        tuple(active.values()),
        tuple(_listed(rules, rule) for rule in rules.rules if rule.door is None or rule.door in active),
        tuple(name for door_id, name in active.items() if not rules.rules_for(door_id)),
        tuple(PeriodListing(active[each.door], *each[1:]) for each in rules.periods if each.door in active),
        rules.holidays,
        rules.log_days,
    )

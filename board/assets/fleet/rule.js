// When a schedule runs, in words. An RFC 5545 rule is handled as its parts: `{FREQ: "WEEKLY", BYDAY: "MO,TH"}`.
import { listOf, t } from "../lib/i18n.js";
import { dateOf, dayName, weekday } from "../lib/time.js";

/** @import { Text } from "../lib/i18n.js" */
/** @typedef {Record<string, string | undefined>} Rule */

export const DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"];

/** @type {Record<string, Text>} */
export const PLACES = {
  1: "first",
  2: "second",
  3: "third",
  4: "fourth",
  5: "fifth",
  "-2": "last but one",
  "-1": "last",
};

/** @type {Record<string, Text>} */
const EVERY = {
  DAILY: "Every day|Every {n} days",
  WEEKLY: "Every week|Every {n} weeks",
  MONTHLY: "Every month|Every {n} months",
  YEARLY: "Every year|Every {n} years",
};

/** @type {(text: string) => Rule} */
export const parse = (text) =>
  Object.fromEntries(
    text
      .toUpperCase()
      .replace("RRULE:", "")
      .split(";")
      .map((part) => part.split("=")),
  );

/** @param {Rule} rule */
export const write = (rule) =>
  Object.entries(rule)
    .flatMap(([name, value]) => (value ? `${name}=${value}` : []))
    .join(";");

/** @param {string | undefined} part */
export const itemsOf = (part) =>
  part
    ?.split(",")
    .map((item) => item.trim().replace("+", ""))
    .filter(Boolean) ?? [];

/** @param {string} day Such as `MO`. */
export const dayIn = (day) => weekday(DAYS.indexOf(day) + 1);

/** @type {(month: string, form?: "long" | "short") => string} */
export const monthName = (month, form = "long") => dayName(`2024-${month.padStart(2, "0")}-01`, { month: form });

/** @param {string} place */
function placeName(place) {
  if (Object.hasOwn(PLACES, place)) return t(PLACES[place]);
  return Number(place) > 0 ? t("number {n}", { n: Number(place) }) : t("number {n} from the end", { n: -place });
}

/**
 * @param {Rule} rule
 * @param {string} start The date from which it counts, and which gives what it leaves unsaid.
 */
function ruleInWords({ FREQ = "", INTERVAL, BYDAY, BYMONTHDAY, BYMONTH, BYSETPOS, COUNT, UNTIL }, start) {
  const [days, dates, months] = [BYDAY, BYMONTHDAY, BYMONTH].map(itemsOf);
  if (days.length + dates.length === 0) {
    if (FREQ === "WEEKLY") days.push(DAYS[(new Date(start).getUTCDay() + 6) % 7]);
    if (FREQ === "MONTHLY" || FREQ === "YEARLY") dates.push(start.slice(8));
    if (FREQ === "YEARLY" && months.length === 0) months.push(start.slice(5, 7));
  }
  const day = (/** @type {string} */ item) =>
    item.length > 2
      ? t("the {place} {day}", { place: placeName(item.slice(0, -2)), day: dayIn(item.slice(-2)) })
      : dayIn(item);
  const date = (/** @type {string} */ item) =>
    Number(item) > 0 ? t("day {n}", { n: Number(item) }) : t("the {place} day", { place: placeName(item) });
  const on = listOf([...days.map(day), ...dates.map(date)]);
  const places = listOf(itemsOf(BYSETPOS).map(placeName));
  const phrases = [
    t(EVERY[FREQ], { n: Number(INTERVAL ?? 1) }),
    on && (places ? t("on the {places} of {days}", { places, days: on }) : t("on {days}", { days: on })),
    months.length > 0 && t("in {months}", { months: listOf(months.map((month) => monthName(month))) }),
    COUNT && t("{n} time|{n} times", { n: Number(COUNT) }),
    UNTIL &&
      t("until {date}", { date: dayName(UNTIL.replace(/^(....)(..)(..).*/, "$1-$2-$3"), { dateStyle: "medium" }) }),
  ];
  return phrases.filter(Boolean).join(t(", "));
}

/** @param {Pick<import("../types.js").Schedule, "rrule" | "frequency" | "start_date" | "day_of_month" | "time_slots" | "created_at">} schedule */
export function inWords({ rrule, frequency, start_date, day_of_month, time_slots, created_at }) {
  const start = start_date ?? dateOf(created_at);
  if (rrule) return ruleInWords(parse(rrule), start);
  if (frequency === "once") return t("Once");
  const rule = {
    FREQ: frequency.toUpperCase(),
    BYMONTHDAY: frequency === "monthly" && day_of_month ? `${day_of_month}` : undefined,
  };
  const days = DAYS.filter((_, index) => time_slots.some((slot) => slot.days?.includes(index + 1)));
  const areChosen =
    time_slots.every((slot) => slot.days) && days.length < DAYS.length && ["daily", "weekly"].includes(frequency);
  return ruleInWords(areChosen ? { FREQ: "WEEKLY", BYDAY: days.join() } : rule, start);
}

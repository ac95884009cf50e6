// The service words its refusals for agents: with arguments, tools, ids and instants. These are the board's words.
import { language, t, wordFor } from "./i18n.js";
import { moment } from "./time.js";

/** @import { Text } from "./i18n.js" */

const INSTANT = /\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)/g;
const ID = / ?\(?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\)?/g;
/** `updates.time_slots[1].end: ` */
const ARGUMENT = /^([a-z][\w.[\]]*): /;
const ADVICE_TO_AGENTS = /(?<=\. )[^.]*\b[a-z]+(_[a-z]+|[A-Z][a-z]+)+\b[^.]*\./g;

/** @type {Record<string, Text>} */
const STATUSES = {
  pending: "Pending",
  assigned: "Assigned",
  in_progress: "In progress",
  completed: "Completed",
  failed: "Failed",
  cancelled: "Cancelled",
};

/** @type {[RegExp, Text][]} Those that a person can meet by ordinary use. The first that matches is taken. */
const KNOWN = [
  [/^idempotency_key/, "Your first try was saved, though its answer was lost. What you changed since was not."],
  [/^(if_updated_at|if_?version):/i, "It has changed since you saw it, so nothing was done. Look again."],
  [/no job with this id|job has already ended/, "Someone else has answered it, or it has ended."],
  [/plan has no task|^Task not found/, "The task is not there. It may have been removed."],
  [/^Schedule not found/, "The schedule is not there. It may have been deleted."],
  [/^Zone (?<name>.+) not found/, "There is no zone {name}."],
  [/^No zone is in building (?<name>.+?)\. Call/, "There is no building {name}."],
  [
    /overlaps schedule .* at (?<time>\S+)\./,
    "It overlaps another schedule of this zone, at {time}. Change its times or dates, or say what happens when it overlaps.",
  ],
  [/it overlaps time_slots/, "Two of the slots overlap. Join them, or give them different times or days."],
  [/it equals the start/, "A slot cannot end when it starts. A whole day is 00:00 to 00:00."],
  [
    / is (?<status>\w+), and only a pending|status transition: (?<from>\w+)/,
    "The task is now “{status}”, so this cannot be done.",
  ],
  [/(?<time>\S+) is not after the start, (?<start>\S+)\./, "{time} is not after the start, {start}."],
  [/(?<time>\S+) has passed/, "{time} has passed. Choose a later time."],
  [/no longer fits before (?<time>\S+),/, "The task would not be finished by {time}. Choose a later end."],
  [/is before (date_from|start_date)/, "The last date is before the first."],
  [/(?<value>".*") is not a (date|time|time zone|floor)\b/, "{value} cannot be read. Check how it is written."],
  [/would form a cycle: (?<names>.+)\. Remove/, "These tasks would wait for each other: {names}"],
  [/since these depend on it: (?<names>.+)\. Change/, "It cannot be removed, since these need it: {names}"],
  [/is held by (?<name>.+) until (?<time>\S+)\./, "{name} has it until {time}."],
  [/is completed, and so protected/, "It has been completed meanwhile."],
  [/it is a workbook/, "That is a workbook. Save the sheet as CSV UTF-8, and choose that file."],
  [/is not a web address/, "That is not a web address. Start it with https://."],
];

/** @type {Record<string, Text>} */
const KINDS = {
  INVALID_PARAM: "This is not accepted.",
  NOT_FOUND: "It is not there.",
  CONFLICT: "It conflicts with something that is there.",
  INVALID_STATE: "This cannot be done now.",
  FORBIDDEN: "Your token does not allow this.",
  LIMIT_EXCEEDED: "This would pass a limit.",
  UNAVAILABLE: "The service cannot do this now. Try again shortly.",
  INTERNAL_ERROR: "Something went wrong in the service.",
};

/** @param {string} text */
export const withLocalTimes = (text) => text.replace(INSTANT, (instant) => moment(instant));

/** @param {string} text */
const forPeople = (text) => withLocalTimes(text.replace(ID, ""));

/**
 * @param {string} code
 * @param {string} message The service's.
 */
export function inWords(code, message) {
  for (const [pattern, text] of KNOWN) {
    const found = message.match(pattern);
    if (!found) continue;
    const { status, from, ...rest } = found.groups ?? {};
    const values = Object.entries(rest).map(([name, value]) => [name, forPeople(value)]);
    return t(text, { ...Object.fromEntries(values), status: wordFor(STATUSES, status ?? from) });
  }
  const detail = forPeople(message.replace(ARGUMENT, "")).replace(ADVICE_TO_AGENTS, "").trim();
  const sentence = detail.charAt(0).toUpperCase() + detail.slice(1);
  return language.value === "en" ? sentence : `${wordFor(KINDS, code)}\n${sentence}`;
}

/** @param {string} message The names in the path of the argument that it is about. */
export const argumentOf = (message) => message.match(ARGUMENT)?.[1].split(/\W+/) ?? [];

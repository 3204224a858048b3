// The first words of a new step, and the names that its fields offer, from the step's input.

import { findSpan, findStep, getExtent, readNumber, tidy } from "./spans.js";

/** @typedef {{picture?: any, columns?: string[]}} Input */

const MEASURES = ["area", "volume", "mean", "count", "objects", "sharpness", "pearson"];
const OF_EVERY_FILE = ["file", "dir", "stem", "ext", "frame"];
const LEVELS = { black: 0.05, white: 0.7 }; // as shares of the way from the least sample to the most

/** The channels, fields or kept images that a field could name. */
export function listNames(field, /** @type {Input} */ { picture, columns = [] }) {
  if (field.wants === "channel") return picture?.channels ?? [];
  if (field.wants === "kept") return picture?.kept ?? [];
  if (field.wants !== "field") return [];
  // Groups are made by what a whole picture has, not by each row's measurements.
  const measured = [...(field.name === "by" ? [] : columns), ...(picture?.fields ?? [])];
  const isMeasure = field.repeats && !field.isOption;
  const own = measured.filter((name) => !OF_EVERY_FILE.includes(name));
  return [...new Set(isMeasure ? own : [...own, ...OF_EVERY_FILE])];
}

/** @param {any} form @param {Input} input @returns {Record<string, string[]>} */
export function findStart(form, input) {
  const values = { ...form.start };
  for (const field of form.fields) {
    const word = findWord(form, field, input);
    if (word !== undefined) values[field.name] = word ? [word] : [];
  }
  if (form.name === "where") values.comparison = ["at-least", "0"];
  return values;
}

/** A word in place of the form's own: "" for none, or undefined to leave that. */
function findWord(form, field, input) {
  const { picture } = input;
  const names = listNames(field, input);
  const given = form.start[field.name]?.[0];
  if (field.wants === "field" && !field.isOption)
    return MEASURES.find((name) => names.includes(name)) ?? (field.isRequired ? "frame" : "");
  if (field.wants === "channel" && field.isRequired) {
    const place = form.fields.filter((each) => each.wants === "channel").indexOf(field);
    return names[place] ?? names[0] ?? "0";
  }
  if (field.wants === "kept" && field.isRequired && !field.number)
    return names.at(-1) ?? (field.choices.includes(given) ? given : "");
  if (field.isRequired && !given) return guessWord(field, picture);
  if (!picture || form.isSource) return undefined;
  if (form.name === "keep") return findFreeName(given, picture.kept);
  if (form.name === "tiles" && field.role === "size")
    return `${Math.ceil(picture.width / 2)}x${Math.ceil(picture.height / 2)}`;
  if (field.unit === "samples") return fitSamples(field, given, picture);
  const longest = Math.max(picture.width, picture.height, field.min ?? 1);
  if (field.unit === "pixels" && +given > longest)
    return String(field.isOdd ? longest | 1 : longest);
  return undefined;
}

/** For a step with no example: the first choice, or a stop of the slider that is safe to try. */
function guessWord(field, picture) {
  const span = findSpan(field, "", "", picture);
  if (field.choices.length || !span) return field.choices[0];
  const { min, max, step, isPercent } = span;
  const isBounded = field.unit
    ? field.unit === "samples"
    : field.min !== null && field.max !== null;
  const wanted =
    isBounded || isPercent ? (min + max) / 2 : Math.max(Math.min(field.unit ? 3 : 1, max), min);
  return `${tidy(min + Math.round((wanted - min) / step) * step)}${isPercent ? "%" : ""}`;
}

function findFreeName(name, taken) {
  let free = name;
  for (let number = 2; taken.includes(free); number++) free = `kept${number}`;
  return free;
}

/** Examples and defaults suppose 8 bits that are all in use. */
function fitSamples(field, given, picture) {
  const [least, most] = getExtent(picture);
  const step = picture.isWhole ? 1 : findStep(most - least);
  const spell = (value) => String(tidy(Math.round(value / step) * step));
  const word = given ?? field.default;
  const number = readNumber(word);
  if (!number) return undefined;
  const width = most - least;
  if (field.name in LEVELS && field.isRequired) {
    const gap = field.name === "white" ? step : 0;
    return spell(least + Math.max(LEVELS[field.name] * width, gap));
  }
  const isPercent = word.endsWith("%");
  const isFilled = picture.white && width > picture.white / 4;
  if (isPercent ? isFilled : !given || (isFilled && picture.white === 255)) return undefined;
  const value = Math.max((number / (isPercent ? 100 : 255)) * width, step);
  const fitted = field.percent && field.min === null ? least + value : value;
  const isAllowed = fitted > (field.min ?? -Infinity) && fitted < (field.max ?? Infinity);
  return isAllowed ? spell(fitted) : undefined;
}

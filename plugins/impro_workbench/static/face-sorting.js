// The server's lists, as the user has sorted them on the page.

import { getFaces } from "./face-view.js";

/** What "Not X" keeps. The picture tells the person after a renaming. */
export function makeDenial({ face, person }, lists) {
  const picture = lists.people.find(({ name }) => name === person)?.stored[0].picture;
  return { face, person, picture };
}

/** The face without its guessed name, if the user has said that it is not that person. */
export function withoutDenied(item, lists) {
  if (!item.person || item.picture) return item;
  const isTheirs = ({ picture }) =>
    lists.people
      .find(({ name }) => name === item.person)
      ?.stored.some((each) => each.picture === picture);
  const isDenied = getFaces().denied.some(
    (each) => each.face === item.face && (each.person === item.person || isTheirs(each)),
  );
  return isDenied ? { ...item, person: null } : item;
}

/** Faces that were taken out of their groups, or denied their guessed names, join the single ones. */
export function takeApart(lists) {
  const out = new Set(getFaces().apart);
  const singles = lists.groups.flatMap(({ faces }) => faces.filter(({ face }) => out.has(face)));
  const groups = lists.groups
    .map((group) => ({ ...group, faces: group.faces.filter(({ face }) => !out.has(face)) }))
    .filter(({ faces }) => faces.length);
  const people = lists.people.map((person) => {
    const seen = person.seen.map((item) => withoutDenied(item, lists));
    singles.push(...seen.filter((item) => !item.person));
    return { ...person, seen: seen.filter((item) => item.person) };
  });
  return { ...lists, people, groups, singles: [...singles, ...lists.singles] };
}

/**
 * The groups in the order in which they were shown before. One that is in use stays even if its
 * faces have been recognised meanwhile, so that no field goes from under the keys.
 */
export function keepSteady(before, lists, isInUse) {
  const fresh = new Map(lists.groups.map((group) => [group.id, group]));
  const guessed = new Set(
    lists.people.flatMap(({ seen }) =>
      seen.filter((item) => !item.picture).map(({ face }) => face),
    ),
  );
  const hold = (group) => ({
    ...group,
    faces: isInUse(group) ? group.faces.filter(({ face }) => guessed.has(face)) : [],
  });
  const known = new Set(before.map(({ id }) => id));
  const kept = before.map((group) => fresh.get(group.id) ?? hold(group));
  return [...kept, ...lists.groups.filter(({ id }) => !known.has(id))];
}

export function findFace(lists, id) {
  const theirs = lists.people.flatMap(({ stored, seen }) => [...stored, ...seen]);
  const unnamed = [...lists.groups.flatMap(({ faces }) => faces), ...lists.singles];
  return [...theirs, ...unnamed].find(({ face }) => face === id);
}

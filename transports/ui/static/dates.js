// Shows dates in the server's time zone, which is also the zone in which it reads them.

let zone;

/** Use the named zone, or its present offset if the browser does not know the name. Returns its name. */
export function showTimesIn(name, offset) {
  try {
    new Intl.DateTimeFormat(undefined, { timeZone: name });
    zone = name;
  } catch {
    zone = offset;
  }
  return zone.replaceAll("_", " ");
}

// Exactly midnight UTC stands for a day, which is the same day in every zone.
const isDay = (time) => /T00:00:00(Z|\+00:00)$/.test(time);

const zoneOf = (time) => (isDay(time) ? "UTC" : zone);

export const day = (time) =>
  new Date(time).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: zoneOf(time) });

export const instant = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", timeZone: zone });

export const moment = (time) => (isDay(time) ? day(time) : instant(time));

export const span = (first, last) => (day(first) === day(last) ? day(first) : `${day(first)} – ${day(last)}`);

/** A stored time as the values of a date input and a time input. Swedish writes them in ISO form. */
export function inputValues(time) {
  const [date, clock] = new Date(time).toLocaleString("sv", { timeZone: zoneOf(time) }).split(" ");
  return { date: date.padStart(10, "0"), time: isDay(time) ? "" : clock.slice(0, 5) };
}

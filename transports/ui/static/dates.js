// Shows dates in the server's time zone, which is also the zone in which it reads them.

const format = (timeZone, timeStyle) => new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle, timeZone });

// Formats are slow to make, so each is made once.
const wholeDays = format("UTC");
let zone, days, instants;

/** Use the named zone, or its present offset if the browser does not know the name. Returns its name. */
export function showTimesIn(name, offset) {
  try {
    [zone, days] = [name, format(name)];
  } catch {
    [zone, days] = [offset, format(offset)];
  }
  instants = format(zone, "short");
  return zone.replaceAll("_", " ");
}

// Exactly midnight UTC stands for a day, which is the same day in every zone.
const isDay = (time) => /T00:00:00(Z|\+00:00)$/.test(time);

export const day = (time) => (isDay(time) ? wholeDays : days).format(new Date(time));

export const instant = (time) => instants.format(new Date(time));

export const moment = (time) => (isDay(time) ? day(time) : instant(time));

export const span = (first, last) => (day(first) === day(last) ? day(first) : `${day(first)} – ${day(last)}`);

/** A stored time as the values of a date input and a time input. Swedish writes them in ISO form. */
export function inputValues(time) {
  const [date, clock] = new Date(time).toLocaleString("sv", { timeZone: isDay(time) ? "UTC" : zone }).split(" ");
  return { date: date.padStart(10, "0"), time: isDay(time) ? "" : clock.slice(0, 5) };
}

import database from 'tzdata' with { type: 'json' };
import { recent } from '../../recent.ts';
import { failConversion } from './conversions.ts';

const formats = recent<Intl.DateTimeFormat>();

function openZone(timeZone: string): Intl.DateTimeFormat {
  // Intl ignores the case of a name and knows abbreviations such as PST, while Go takes only the database's own names.
  if (!Object.hasOwn(database.zones, timeZone)) failConversion(timeZone, 'a time zone');
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    return failConversion(timeZone, 'a time zone');
  }
}

/** Returns the seconds by which a zone, such as `+02:00` or `Europe/Berlin`, is ahead of UTC at a time. */
export function findZoneOffset(zone: string, ms: number): number {
  if (zone === 'UTC' || zone === '') return 0;
  const fixed = /^([+-]?\d{1,6}):([+-]?\d{1,6})$/.exec(zone);
  if (fixed) return Number(fixed[1]) * 3600 + Number(fixed[2]) * (zone.startsWith('-') ? -60 : 60);
  const written = formats.get(zone, () => openZone(zone)).format(ms);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(written) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

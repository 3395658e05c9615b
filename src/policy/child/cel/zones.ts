import { recent } from '../../recent.ts';
import { failConversion } from './conversions.ts';

/** Intl also knows abbreviations such as PST, which Go's database lacks. These are the ones that both have. */
const SHORT_NAMES = ['CET', 'EET', 'EST', 'GMT', 'HST', 'MET', 'MST', 'PRC', 'ROC', 'ROK', 'UCT', 'WET'];

/** Matches a part that begins with no capital, a word in capitals, and a family of zones that only Intl has. */
const NEVER_IN_NAME = /(?:^|\/)[^A-Z]|[A-Z]{4}|^SystemV/;

const formats = recent<Intl.DateTimeFormat>();

function openZone(timeZone: string): Intl.DateTimeFormat {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    return failConversion(timeZone, 'a time zone');
  }
  // Intl ignores the case of a name, and Go does not.
  const known = format.resolvedOptions().timeZone;
  const isMiscased = known !== timeZone && known.toLowerCase() === timeZone.toLowerCase();
  const isAbbreviation = timeZone.length === 3 && !SHORT_NAMES.includes(timeZone);
  if (isMiscased || isAbbreviation || NEVER_IN_NAME.test(timeZone)) failConversion(timeZone, 'a time zone');
  return format;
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

import { describeObject } from '../../model/object.ts';
import { describeScheduledAction, describeUnlisted, type ScheduledResult, toWaitingRow } from '../schedules.ts';
import { type Content, html, type Markup, renderFoldedList } from './markup.ts';

// Shows a scheduled Action on one cluster: its schedule, its last and next runs, and the objects that wait.

function renderWaiting({ waiting = [] }: ScheduledResult, now: Date | undefined): Content {
  const lines = waiting.map((object) => {
    const { Since, Occurrences, Until } = toWaitingRow(object, now);
    const facts = [`since ${Since}`, Occurrences && `occurrences: ${Occurrences}`, object.until && `until ${Until}`];
    return html`<p>${describeObject(object)} <small>${facts.filter(Boolean).join(' · ')}</small></p>\n`;
  });
  const renderItems = (items: readonly Markup[]): Markup => html`<div class="waiting">${items}</div>`;
  return renderFoldedList(lines, { shown: 5, noun: 'waiting objects', renderItems });
}

export function renderScheduledAction(result: ScheduledResult, now: Date | undefined): Content {
  const unlisted = describeUnlisted(result);
  return [
    Object.entries(describeScheduledAction(result, now)).map(([label, text]) => html`<p><b>${label}:</b> ${text}</p>`),
    renderWaiting(result, now),
    unlisted && html`<p class="omitted">${unlisted}</p>`,
  ];
}

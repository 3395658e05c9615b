// node plain.mjs PODS.json: the rule of pod-hygiene.lua in plain JavaScript, with no sandbox and no check of the input.
import { readFileSync } from 'node:fs';

const matches = [];
for (const { metadata, spec, status } of JSON.parse(readFileSync(process.argv[2], 'utf8')).items) {
  let message;
  for (const { name, image, resources } of spec.containers) {
    if (image.endsWith(':latest')) message = `container ${name} uses latest`;
    if (!resources.limits) message = `container ${name} has no limits`;
  }
  for (const { restartCount } of status.containerStatuses ?? []) {
    if (restartCount > 20) message = `restarts: ${restartCount}`;
  }
  if (message) matches.push({ name: metadata.name, message });
}
console.log(JSON.stringify({ matches }));

export { perform } from '../src/engine/child/perform.ts';

// fengari ships no types. This lets its modules be imported, and fengari.ts declares their shapes.
declare module 'fengari/src/*.js' {
  const exported: object;
  export default exported;
}

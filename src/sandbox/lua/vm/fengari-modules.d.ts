declare module 'fengari/src/*.js' {
  const exported: object;
  export default exported;
}

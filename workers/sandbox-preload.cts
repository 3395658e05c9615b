// Node refuses its own precompiled modules while any V8 flag differs from its default, which doubles the time that a
// process and its threads take to start. The heap has its ceiling by now, and V8 does not read this flag for it again.
process.getBuiltinModule('node:v8').setFlagsFromString('--max-old-space-size=0');

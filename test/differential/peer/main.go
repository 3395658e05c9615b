// Reads a JSON list of Lua programs on stdin, runs each on gopher-lua, and writes the list of their results.
// A result is the string that the program returns, in base64, or null if it fails.
package main

import (
	"encoding/json"
	"log"
	"os"

	lua "github.com/yuin/gopher-lua"
)

func run(program string) []byte {
	state := lua.NewState()
	defer state.Close()
	if state.DoString(program) != nil {
		return nil
	}
	return []byte(state.Get(-1).String())
}

func main() {
	var programs []string
	if err := json.NewDecoder(os.Stdin).Decode(&programs); err != nil {
		log.Fatal(err)
	}
	results := make([][]byte, len(programs))
	for i, program := range programs {
		results[i] = run(program)
	}
	if err := json.NewEncoder(os.Stdout).Encode(results); err != nil {
		log.Fatal(err)
	}
}

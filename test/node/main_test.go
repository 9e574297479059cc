package node

import (
	"cmp"
	"context"
	"flag"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// TestMain runs each test and benchmark in an isolate.sh of its own, since a node's containers outlive its kubelet.
func TestMain(m *testing.M) {
	flag.Parse()
	if os.Getenv("TENURE_NODE_TESTS") == "" || os.Getenv("TENURE_NODE_ADDRESS") != "" || flag.Lookup("test.list").Value.String() != "" {
		os.Exit(m.Run())
	}
	code := 0
	for kind, option := range map[string]string{"Test": "test.run", "Benchmark": "test.bench"} {
		pattern, steps, _ := strings.Cut(flag.Lookup(option).Value.String(), "/")
		names, err := exec.CommandContext(context.Background(), os.Args[0], "-test.list="+cmp.Or(pattern, "^$")).Output()
		if err != nil {
			log.Fatal(err)
		}
		for name := range strings.FieldsSeq(string(names)) {
			if !strings.HasPrefix(name, kind) {
				continue
			}
			// A benchmark whose pattern ends in a slash prints no result.
			only := strings.TrimSuffix("^"+name+"$/"+steps, "/")
			alone := exec.CommandContext(context.Background(), "sh", slices.Concat([]string{"isolate.sh"}, os.Args,
				[]string{"-test.run=^$", "-test.bench=", "-" + option + "=" + only})...)
			if alone.Stdout, alone.Stderr = os.Stdout, os.Stderr; alone.Run() != nil {
				code = 1
			}
		}
	}
	os.Exit(code)
}

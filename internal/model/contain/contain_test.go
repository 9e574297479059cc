package contain

import (
	"strings"
	"testing"
)

func TestPanicBecomesAFaultThatIsCountedAndQuotesNoValue(t *testing.T) {
	heard := 0
	Panicked = func(string, []byte) { heard++ }
	var none []int
	for cause, work := range map[string]func(){"index out of range": func() { _ = none[heard] }, "type string": func() { panic("hunter2") }} {
		if fault := Do(work); fault == nil || !strings.Contains(fault.Message, cause) || strings.Contains(fault.Message, "hunter2") {
			t.Errorf("got %v, want %q", fault, cause)
		}
	}
	if fault := Do(func() {}); fault != nil || heard != 2 {
		t.Errorf("%v, and %d panics were heard", fault, heard)
	}
}

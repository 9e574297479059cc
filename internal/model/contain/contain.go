package contain

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// Panicked may be nil. It hears of each panic. Set it before any work starts.
var Panicked func(cause string, stack []byte)

// Do runs work, and returns a fault if that panics.
func Do(work func()) (fault *model.Fault) {
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		// Only the runtime's own messages are sure not to quote a Secret.
		cause := fmt.Sprintf("a panic with a value of type %T", value)
		if failure, isRuntime := value.(runtime.Error); isRuntime {
			cause = failure.Error()
		}
		if Panicked != nil {
			Panicked(cause, debug.Stack())
		}
		fault = model.Faultf(v1alpha1.ReasonInvalid, "Tenure failed on this, and leaves it as it is: %s. That is a bug; its log has the details.", cause)
	}()
	work()
	return nil
}

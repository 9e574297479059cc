package health

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
)

var (
	available   = fieldpath.MustParse("status.conditions[type=Available,status=True]")[0]
	unavailable = fieldpath.MustParse("status.conditions[type=Available].reason")[0]
)

// Of goes by the judge if there is one, and else by kstatus.
func Of(kind schema.GroupKind, live map[string]any, judge model.Judge) model.Sickness {
	switch {
	case judge != nil:
		return judge.Judge(live)
	case kind == builtin.APIService && available.First(live) == nil:
		return model.Sickness{Why: fmt.Sprint("it is not available: ", cmp.Or(unavailable.First(live), any("it has not been checked yet")))}
	}
	result, err := status.Compute(&unstructured.Unstructured{Object: live})
	switch {
	case err != nil:
		return model.Sickness{Why: "its status cannot be read"}
	case result.Status == status.CurrentStatus:
		return model.Sickness{}
	}
	return model.Sickness{Why: fmt.Sprintf("%s (%s)", result.Message, result.Status), Failed: result.Status == status.FailedStatus}
}

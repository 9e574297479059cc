package variables

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func TestASchemaSucceedsAnotherIfNothingThatWasSetIsLost(t *testing.T) {
	asJSON := func(text string) *apiextensionsv1.JSON {
		raw, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
		if err != nil {
			t.Fatal(err)
		}
		return &apiextensionsv1.JSON{Raw: raw}
	}
	schemaOf := func(properties string) *Schema {
		compiled, err := Compile(asJSON("type: object, default: {}, properties: {" + properties + "}"))
		if err != nil {
			t.Fatal(err)
		}
		return compiled
	}
	earlier := schemaOf("days: {type: integer, default: 7}, share: {type: number, default: 1.5}, note: {type: string}")
	for _, row := range []struct{ next, stored, want string }{
		{"", "", ""}, {"", "days: 7, share: 1.5", ""}, {"", "days: 8", "lose days"}, {"", "note: x", "lose note"},
		{"days: {type: integer, maximum: 5}", "", "variables.days"}, {"days: {type: integer, default: 9}", "days: 7", ""},
		{"more: {type: string, default: x}", "", ""}, {"note: {type: string, default: x}", "", "ahead of the rollout"},
	} {
		err := schemaOf(row.next).Succeeds(t.Context(), earlier, asJSON(row.stored), true)
		if (err == nil) != (row.want == "") || !strings.Contains(fmt.Sprint(err), row.want) {
			t.Errorf("%+v: %v", row, err)
		}
	}
}

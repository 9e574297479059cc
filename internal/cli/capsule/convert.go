package capsule

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/render/variables"
	"github.com/tenure/tenure/internal/source/manifests"
)

const group, version = "capsule.clastix.io", "v1beta2"

type object = map[string]any

// conversion is of one of Capsule's resources.
type conversion struct {
	from   manifests.Document
	owners []object
	notes  []string
}

// Convert returns the owners as YAML, and a note on each thing that differs. Namespaces among the documents say which tenant they are in.
func Convert(documents []manifests.Document) (owners []byte, notes []string, _ error) {
	namespaces := map[string][]any{}
	for _, d := range documents {
		if tenant := d.GetLabels()[group+"/tenant"]; d.GetKind() == "Namespace" && tenant != "" {
			namespaces[tenant] = append(namespaces[tenant], d.GetName())
		}
	}
	var out bytes.Buffer
	converted := 0
	for _, d := range documents {
		c, kind := &conversion{from: d}, d.GroupVersionKind()
		spec := c.spec()
		switch {
		case d.GetKind() == "Namespace":
			continue
		case kind.Group == group && kind.Version != version:
			return nil, nil, fmt.Errorf("%s: only %s/%s is read; kubectl get tenants.%[3]s.%[2]s converts it", d.Subject(), group, version)
		case kind.Group != group || !slices.Contains([]string{"Tenant", "TenantResource", "GlobalTenantResource"}, kind.Kind):
			notes = append(notes, fmt.Sprintf("%s %s: NOT CARRIED OVER: only Capsule's Tenants and replications are converted.", d.GetKind(), d.GetName()))
			continue
		case kind.Kind == "Tenant":
			c.tenant(spec, namespaces[d.GetName()])
		default:
			c.replication(spec)
		}
		c.reportLeftovers("spec", spec.fields)
		if err := c.write(&out); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", d.Subject(), err)
		}
		notes, converted = append(notes, c.notes...), converted+1
	}
	if converted == 0 {
		return nil, nil, errors.New("the files hold no Tenant, TenantResource or GlobalTenantResource of Capsule")
	}
	return out.Bytes(), notes, nil
}

func (c *conversion) spec() *settings {
	fields, _ := runtime.DeepCopyJSONValue(c.from.Object["spec"]).(object)
	return &settings{fields: fields}
}

func (c *conversion) note(format string, args ...any) {
	subject := c.from.GetKind() + " " + strings.TrimPrefix(c.from.GetNamespace()+"/"+c.from.GetName(), "/")
	c.notes = append(c.notes, strings.Join(strings.Fields(subject+": "+fmt.Sprintf(format, args...)), " "))
}

// reportLeftovers names each setting that was not taken. It gives no value, since one may be a Secret's.
func (c *conversion) reportLeftovers(path string, value any) {
	switch typed := value.(type) {
	case nil:
	case object:
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			if whole := []string{"matchLabels", "labels", "annotations", "data", "hard"}; slices.Contains(whole, key) && !isEmpty(typed[key]) {
				c.reportLeftovers(path+"."+key, true)
			} else {
				c.reportLeftovers(path+"."+key, typed[key])
			}
		}
	case []any:
		for i, item := range typed {
			if _, isObject := item.(object); !isObject {
				c.reportLeftovers(path, true)
				return
			}
			c.reportLeftovers(fmt.Sprintf("%s[%d]", path, i), item)
		}
	default:
		c.note("NOT CARRIED OVER: %s.", path)
	}
}

func (c *conversion) add(kind, name string, spec object) object {
	metadata := object{"name": name}
	if kind == "TenantPlacement" && c.from.GetNamespace() != "" {
		metadata["namespace"] = c.from.GetNamespace()
	}
	maps.DeleteFunc(spec, func(_ string, value any) bool { return isEmpty(value) })
	c.owners = append(c.owners, object{"apiVersion": v1alpha1.GroupVersion.String(), "kind": kind, "metadata": metadata, "spec": spec})
	return metadata
}

// write refuses an owner that the hub would, so that no part of the output is applied without the rest.
func (c *conversion) write(out *bytes.Buffer) error {
	for i, owner := range c.owners {
		text, err := yaml.Marshal(owner)
		if err != nil {
			return err
		}
		read, err := (&manifests.Reader{}).Decode("the result", bytes.NewReader(text))
		if kind, _ := catalog.Find(owner["kind"].(string)); err == nil {
			err = variables.Admit(context.Background(), kind.Schema, read[0].Object, nil)
		}
		if err != nil {
			return fmt.Errorf("it gives a %s that is not valid: %w", owner["kind"], err)
		}
		out.WriteString("---\n")
		for _, note := range c.notes {
			if i == 0 {
				out.WriteString("# " + note + "\n")
			}
		}
		out.Write(text)
	}
	return nil
}

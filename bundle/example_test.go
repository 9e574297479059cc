package bundle_test

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/bundle"
)

//go:embed testdata/manifests
var embedded embed.FS

// An operator calls Ensure at every start, whatever the cluster's version.
func ExampleEnsure() {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		log.Fatal(err)
	}
	files, err := fs.Sub(embedded, "testdata/manifests")
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		result, err := bundle.Ensure(context.Background(), config, files, bundle.Options{Name: "lamps", Components: map[string]bool{"admission": true}})
		if err != nil {
			log.Fatal(err)
		}
		for _, object := range result.Applied {
			fmt.Println("applied:", object)
		}
		fmt.Println("degraded:", result.Condition().Status)
	}
	// Output:
	// applied: CustomResourceDefinition lamps.example.com
	// applied: ValidatingAdmissionPolicy lamps-wattage
	// applied: ValidatingAdmissionPolicyBinding lamps-wattage
	// degraded: False
	// degraded: False
}

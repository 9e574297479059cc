package install

import (
	"bytes"
	"fmt"
	"io/fs"
	"testing"

	"github.com/tenure/tenure/internal/model/marks"
)

// hashes has the CRDs of each schema number. Once a number is released, changed CRDs need the next, or
// a replica of that release would put its own back.
var hashes = map[int]string{2: "487914b92573a1c2f030ba3d9a51483d", 3: "de132081fe3e160f6bb57c3de7523c89"}

func TestSchemaNumberFollowsTheCRDs(t *testing.T) {
	files, err := fs.Glob(CRDs, "crds/*")
	var all []byte
	for _, file := range files {
		text, _ := CRDs.ReadFile(file)
		if all = append(all, text...); !bytes.Contains(text, fmt.Appendf(nil, "%s: \"%d\"", marks.SchemaAnnotation, Schema)) {
			t.Errorf("%s does not have the number %d", file, Schema)
		}
	}
	if hash := marks.Hash(all); err != nil || hash != hashes[Schema] {
		t.Errorf("the CRDs have the hash %s (%v)", hash, err)
	}
}

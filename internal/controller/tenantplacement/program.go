package tenantplacement

import (
	"encoding/json"
	"errors"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/placement"
)

// source is all that a program is made from. An Input's JSON leaves the confinement out.
type source struct {
	Input    placement.Input        `json:"input"`
	Confined *placement.Confinement `json:"confined"`
}

func (from source) compile() (program *model.Program, writes bool) {
	from.Input.Confined = from.Confined
	compiled := placement.Compile(from.Input)
	return &model.Program{
		Renderer: compiled, Policy: compiled.Policy(), PolicyFor: compiled.PolicyFor, Home: from.Confined.Home,
		Content: func() ([]byte, error) { return json.Marshal(from) },
	}, compiled.Writes()
}

// Load undoes a program's Content.
func Load(content []byte) (*model.Program, error) {
	var from source
	if json.Unmarshal(content, &from) != nil || from.Confined == nil || len(from.Input.Sources) != len(from.Input.Content.Copy) {
		return nil, errors.New("it is damaged")
	}
	program, _ := from.compile()
	return program, nil
}

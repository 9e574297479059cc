package cli

import (
	stdjson "encoding/json"
	"errors"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/internal/cli/terminal"
)

// format is the flag -o.
type format string

func addFormatFlag(cmd *cobra.Command) *format {
	f := new(format)
	cmd.Flags().VarP(f, "output", "o", "json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp)))
	return f
}

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(name string) error {
	if *f = format(name); name != "json" && name != "yaml" {
		return errors.New("use json or yaml")
	}
	return nil
}

// print writes a value in the format, or with none has it print itself.
func (f *format) print(cmd *cobra.Command, value any, forPeople func(*terminal.Printer)) (err error) {
	var text []byte
	switch *f {
	case "json":
		text, err = stdjson.MarshalIndent(value, "", "  ")
		text = append(text, '\n')
	case "yaml":
		text, err = yaml.Marshal(value)
	default:
		forPeople(terminal.NewPrinter(cmd.OutOrStdout()))
	}
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}

package store

import (
	"errors"
	"os"
	"testing"
)

func TestAnUndoIsDoneOnceWhereverItWasInterrupted(t *testing.T) {
	for name, interruption := range map[string]func(Volume) error{
		"not at all":          func(Volume) error { return nil },
		"between the renames": func(v Volume) error { return v.rename(liveFolder, replacedFolder) },
	} {
		v := Volume(t.TempDir())
		write := func(folder, content string) error {
			return errors.Join(os.MkdirAll(v.path(folder), 0o700), os.WriteFile(v.path(folder+"/db"), []byte(content), 0o600))
		}
		read := func(folder string) string {
			content, _ := os.ReadFile(v.path(folder + "/db"))
			return string(content)
		}
		err := errors.Join(write(liveFolder, "old"), write(draftFolder, "half a copy"), v.Undo(1), v.Snapshot(1),
			write(liveFolder, "new"), v.Snapshot(1), interruption(v), v.Undo(1))
		if err != nil || read(liveFolder) != "old" || read(replacedFolder) != "new" {
			t.Errorf("%s: it has %q, and has put %q aside: %v", name, read(liveFolder), read(replacedFolder), err)
		}
		if err := errors.Join(write(liveFolder, "written since"), v.Undo(1)); err != nil || read(liveFolder) != "written since" {
			t.Errorf("%s: a restart leaves %q: %v", name, read(liveFolder), err)
		}
	}
}

func TestWhichSnapshotsFit(t *testing.T) {
	cluster := Origin{Namespace: "a", Name: "dev", HomeUID: "u", ServiceCIDR: "10.96.0.0/16", Kubernetes: 34, Etcd: 6}
	for i, c := range []struct {
		change           func(*Origin)
		fits, fitsForced bool
	}{
		{func(*Origin) {}, true, true}, {func(o *Origin) { o.Kubernetes, o.Etcd = 33, 5 }, true, true},
		{func(o *Origin) { o.Name = "test" }, false, true}, {func(o *Origin) { o.HomeUID = "earlier" }, false, true},
		{func(o *Origin) { o.Kubernetes = 35 }, false, false}, {func(o *Origin) { o.Kubernetes = 32 }, false, false},
		{func(o *Origin) { o.Etcd = 7 }, false, false}, {func(o *Origin) { o.ServiceCIDR = "10.8.0.0/16" }, false, false},
	} {
		origin := cluster
		if c.change(&origin); (origin.Fits(cluster, false) == nil) != c.fits || (origin.Fits(cluster, true) == nil) != c.fitsForced {
			t.Errorf("case %d: %v", i, origin.Fits(cluster, false))
		}
	}
}

package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// Volume is the folder that holds etcd's. Its methods need etcd to be stopped, and do their work once however often they are called.
type Volume string

// The folders of a volume. What was replaced last is kept, in case that was a mistake.
const liveFolder, replacedFolder, draftFolder, snapshotPrefix = "etcd", "replaced", "draft", "snapshot-"

func (v Volume) path(name string) string { return filepath.Join(string(v), name) }

func (v Volume) has(name string) (bool, error) {
	_, err := os.Stat(v.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Snapshot copies the data before a step of an upgrade. The old etcd reads a copy of its own files whatever the new one does.
func (v Volume) Snapshot(step int) error {
	name := snapshotPrefix + strconv.Itoa(step)
	// The mark lets an admin delete the snapshot of an upgrade that is over.
	isTaken, takenErr := v.has(name)
	isMarked, markedErr := v.has("taken-" + name)
	hasData, dataErr := v.has(liveFolder)
	if err := errors.Join(takenErr, markedErr, dataErr); isTaken || isMarked || !hasData || err != nil {
		return err
	}
	earlier, err := filepath.Glob(v.path(snapshotPrefix + "*"))
	for _, folder := range append(earlier, v.path(draftFolder)) {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	if err == nil {
		err = os.CopyFS(v.path(draftFolder), os.DirFS(v.path(liveFolder)))
	}
	if err != nil {
		// On a full volume, what was copied would starve etcd.
		return errors.Join(err, os.RemoveAll(v.path(draftFolder)))
	}
	if err := v.finish(name); err != nil {
		return err
	}
	return os.WriteFile(v.path("taken-"+name), nil, 0o600)
}

// Undo puts back the snapshot of a step, if the step got as far as taking one.
func (v Volume) Undo(step int) error { return v.swapIn(snapshotPrefix + strconv.Itoa(step)) }

// finish gives the draft its name, once it is on the disk.
func (v Volume) finish(name string) error {
	err := filepath.WalkDir(v.path(draftFolder), func(file string, _ fs.DirEntry, err error) error { return errors.Join(err, flush(file)) })
	if err != nil {
		return err
	}
	return v.rename(draftFolder, name)
}

func (v Volume) swapIn(name string) error {
	if exists, err := v.has(name); !exists {
		return err
	}
	hasData, err := v.has(liveFolder)
	if hasData {
		if err = os.RemoveAll(v.path(replacedFolder)); err == nil {
			err = v.rename(liveFolder, replacedFolder)
		}
	}
	if err != nil {
		return err
	}
	return v.rename(name, liveFolder)
}

func (v Volume) rename(from, to string) error {
	if err := os.Rename(v.path(from), v.path(to)); err != nil {
		return err
	}
	return flush(string(v))
}

func flush(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

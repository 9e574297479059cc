package compare

import (
	"maps"
	"slices"
)

// LeaveIgnored returns the manifest to apply over a live object without disturbing ignored fields.
// Leaving out a field that Tenure alone manages would reset it, so such a field is sent with its live
// value; one that others have taken is left out.
func LeaveIgnored(in Input) map[string]any {
	root := place{shape: in.Shape, ignore: in.Ignore, ours: managed{below: in.Managers.ours}}
	body, _ := leaveIgnored(root, in.Want, in.Have).(map[string]any)
	return body
}

func leaveIgnored(at place, want, have any) any {
	switch {
	case at.ignore.Here():
		return ourPart(at, have)
	case len(at.ignore) == 0, at.isItem && (want == nil || have == nil), !merges(at.shape, orElse(want, have)):
		return want
	}
	result := eachChild(at, want, have, leaveIgnored)
	if want == nil && isEmpty(result) {
		return nil
	}
	return result
}

func ourPart(at place, have any) any {
	switch {
	case have == nil || !at.ours.any():
		return nil
	case !merges(at.shape, have):
		return have
	}
	return eachChild(at, nil, have, func(child place, _, have any) any { return ourPart(child, have) })
}

// eachChild builds a map or keyed list from what convert returns for each field or item of want and have.
func eachChild(at place, want, have any, convert func(at place, want, have any) any) any {
	if at.shape.Keyed() {
		wantItems, _ := want.([]any)
		haveItems, _ := have.([]any)
		return eachItem(at, wantItems, haveItems, convert)
	}
	wantFields, _ := want.(map[string]any)
	haveFields, _ := have.(map[string]any)
	result := map[string]any{}
	for _, name := range fieldNames(wantFields, haveFields) {
		next := at.field(name)
		if value := convert(next, wantFields[name], haveFields[name]); value != nil || isNull(wantFields, name) && !next.ignore.Here() {
			result[name] = value
		}
	}
	return result
}

func eachItem(at place, want, have []any, convert func(at place, want, have any) any) []any {
	result := []any{}
	add := func(want, have any) {
		item := orElse(have, want)
		fields, kept := convert(at.item(item), want, have).(map[string]any)
		if !kept {
			return
		}
		// An item needs its keys, whoever manages them.
		fields = maps.Clone(fields)
		for i, value := range at.shape.KeyValues(item) {
			fields[at.shape.Keys[i]] = value
		}
		result = append(result, fields)
	}
	partners := pair(at.shape, want, have)
	for i, item := range want {
		if partners[i] < 0 {
			add(item, nil)
		} else {
			add(item, have[partners[i]])
		}
	}
	for i, item := range have {
		if !slices.Contains(partners, i) {
			add(nil, item)
		}
	}
	return result
}

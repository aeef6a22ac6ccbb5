package farm

import (
	"cmp"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// TakesAdmin reports whether a spec sets a field that only an admin may choose.
func TakesAdmin(spec api.Spec) bool {
	return slices.ContainsFunc(changedFields(api.Spec{}, spec), func(field string) bool { return !slices.Contains(operatorFields, field) })
}

// VetCreate says what Create would find wrong with a template, were an admin to ask. It changes nothing.
func (f *Farm) VetCreate(caller *auth.Caller, req api.CreateRequest) error {
	if err := mayCreate(caller); err != nil {
		return err
	}
	rt, err := f.runtimeToCreate(cmp.Or(req.Runtime, f.opts.Config().Android.Runtime))
	if err != nil {
		return err
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	records, err := f.newRecords(1, rt.Info().Name)
	if err != nil {
		return err
	}
	records[0].spec = req.Template
	return f.check(&records[0])
}

// VetSet is VetCreate for Set.
func (f *Farm) VetSet(caller *auth.Caller, req api.BulkPatchRequest) error {
	chosen, err := f.toSet(caller, req.Selector)
	if err != nil {
		return err
	}
	_, err = f.changingVersion(auth.Daemon(), chosen, req.PatchRequest)
	return err
}

package event

import (
	"reflect"
	"testing"
)

func TestChangesMerge(t *testing.T) {
	var hub Hub
	hub.AndroidChanged(9) // before anyone listens
	sub := hub.Subscribe()
	for range 3 {
		hub.AndroidChanged(2)
		hub.AndroidChanged(1)
		hub.TaskChanged("t1")
	}
	<-sub.Ready()
	if got, want := sub.Take(), (Changes{Androids: []int{1, 2}, Tasks: []string{"t1"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	sub.Close()
	hub.AndroidChanged(3)
	if got := sub.Take(); len(got.Androids) > 0 {
		t.Errorf("after Close: %+v", got)
	}
}

func TestAStalledSubscriberOverflowsAlone(t *testing.T) {
	var hub Hub
	stalled, keen := hub.Subscribe(), hub.Subscribe()
	for id := range maxPending + 1 {
		hub.AndroidChanged(id)
		if got := keen.Take(); got.Overflow || len(got.Androids) != 1 {
			t.Fatalf("the keen one got %+v", got)
		}
	}
	if got := stalled.Take(); !got.Overflow || len(got.Androids) != maxPending {
		t.Errorf("the stalled one has %d ids, overflow %v", len(got.Androids), got.Overflow)
	}
	if stalled.Take().Overflow {
		t.Error("the overflow was not cleared")
	}
}

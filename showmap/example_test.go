package showmap_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/mcmdb/mcmdb/showmap"
)

func ExampleReadTrace() {
	recorded, err := showmap.ReadTrace(strings.NewReader("000003:1\n000021:2\n000040:19\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %d %v\n", recorded.Edges, recorded.Classes, showmap.LooksClassed(recorded.MaxCount))
	// Output: {3,21,40} [1 2 6] false
}

func ExampleReadTimes() {
	times, err := showmap.ReadTimes(strings.NewReader("name;exec_us\nid:000000,orig:a.png;1.250,5\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(times)
	// Output: map[id:000000,orig:a.png:1.2505ms]
}

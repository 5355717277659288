"""A table through a stylesheet, in any way of running Stook."""

from stylesheets import says, sheet, translated


def test_a_table_through_a_stylesheet(university):
    rooms = says("{r:ID}", "*/*", seats="xs:integer(r:SEATS), document('units.xml')")
    university.write("lib/rooms.xsl", sheet(rooms, r="jdbc:h2:data/csv/store/fields/CSV2/"))
    university.write("lib/units.xml", "<unit>seats</unit>")
    university.write("m.xsl", sheet('<xsl:import href="lib/rooms.xsl"/>'))
    university.write("rooms.csv", "id,seats\na,10\nb,20\nc,30\n")
    university.configure(rooms=translated("rooms.csv", key="id", files="lib/units.xml"))
    assert university.change() == ("changed", 3, 0)

    university.write("rooms.csv", "id,seats\na,12\nb,many\nc,30\n")
    assert university.change(code=1) == ("changed", 1, 1)
    assert [each["file"] for each in university.errors()] == ["rooms.csv/id_-_b"]
    assert university.select("SELECT ?seats { ?room e:seats ?seats }") == [("12 seats",), ("20 seats",), ("30 seats",)]

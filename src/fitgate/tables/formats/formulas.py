"""Finding the formulas of an .xlsx file that no spreadsheet has calculated.

A workbook stores each formula's last result, which is all that fitgate reads. Programs that write
formulas cannot work them out: openpyxl stores no result, and XlsxWriter stores 0.
"""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

UNCALCULATED = "#UNCALCULATED!"  # Stands in such a cell, so that it is neither a blank nor a 0.
BOOK = "xl/workbook.xml"


def uncalculated_cells(archive: ZipFile, position: int) -> list[tuple[int, int]]:
    """Return the row and column, from 0, of each formula that has no true result.

    `position` counts the sheets from 0. A 0 is no true result if the workbook asks to be
    calculated when it is opened, and no formula in the column has another.
    """
    book = ElementTree.fromstring(archive.read(BOOK))
    is_pending = any(e.get("fullCalcOnLoad") in ("1", "true") for e in book.iterfind("{*}calcPr"))
    results = dict(_results(archive, _sheet_part(archive, book, position)))
    calculated = {column for (_, column), result in results.items() if result not in (None, "0")}
    return [
        (row, column)
        for (row, column), result in results.items()
        if result is None or (is_pending and column not in calculated)
    ]


def _sheet_part(archive: ZipFile, book: ElementTree.Element, position: int) -> str:
    """Return the name, inside the archive, of the file that holds a sheet."""
    sheet = book.findall("{*}sheets/*")[position]
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {entry.get("Id"): entry.attrib["Target"] for entry in links}
    ending = targets[link].lstrip("./").lower()  # Writers start it from different folders.
    return next(name for name in archive.namelist() if name.lower().endswith(ending))


def _results(archive: ZipFile, part: str) -> Iterator[tuple[tuple[int, int], str | None]]:
    """Yield each formula's place and stored result, which is None if it has none."""
    if not re.search(rb"[<:]f[ >]", archive.read(part)):  # Far quicker than parsing the sheet.
        return
    for _, element in ElementTree.iterparse(archive.open(part)):
        if element.tag.endswith("}row"):
            for cell in element.iterfind("{*}c[@r][{*}f]"):
                empty = "" if cell.get("t") == "str" else None  # As from =IF(A1, 1, "").
                yield xl_cell_to_rowcol(cell.attrib["r"]), cell.findtext("{*}v") or empty
            element.clear()

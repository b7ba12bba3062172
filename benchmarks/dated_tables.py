"""Tables with dates, and the cuts at which a model is trained and then used for one period.

Every table has the columns `time` and `y`. Those in TUNING helped to choose the defaults. Those in
KEPT_OUT did not, so do not tune on them. docs/benchmarks.md credits the sources.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from forecast_sets import read

PERIODS, FIRST_CUT = 10, 5
MOST_ROWS = 4000  # A larger table is sampled, which keeps a run to minutes.

Loader = Callable[[Path], pd.DataFrame]  # It takes the folder of the two UCI files.


def cuts(table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield the rows before each period of the later half, and that period's rows."""
    table = table.dropna(subset="y")
    table = table.sample(min(len(table), MOST_ROWS), random_state=0)
    table = table.sort_values("time", kind="stable", ignore_index=True)
    moments = pd.factorize(table["time"])[0]
    periods = moments * PERIODS // (moments.max() + 1)
    for period in range(FIRST_CUT, PERIODS):
        yield table[periods < period], table[periods == period]


def _table(rows: pd.DataFrame, time: object, target: str, *features: str) -> pd.DataFrame:
    return rows[list(features)].assign(time=pd.to_datetime(time), y=rows[target])


def _days(start: str, days: object) -> pd.DatetimeIndex:
    return pd.Timestamp(start) + pd.to_timedelta(days, unit="D")


def _bikes(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "bike_day.csv")
    return _table(rows, rows["dteday"], "cnt", "workingday", "weathersit", "temp", "hum")


def _air(folder: Path) -> pd.DataFrame:
    blanks = ["-200", "-200,0"]
    rows = pd.read_csv(folder / "AirQualityUCI.csv", sep=";", decimal=",", na_values=blanks)
    time = pd.to_datetime(rows["Date"] + rows["Time"], format="%d/%m/%Y%H.%M.%S")
    return _table(rows, time, "CO(GT)", "PT08.S1(CO)", "PT08.S2(NMHC)", "T", "RH")


def _flights(_: Path) -> pd.DataFrame:
    rows = read("nycflights13", "flights")
    time = rows[["year", "month", "day"]]
    return _table(rows, time, "air_time", "carrier", "origin", "distance", "hour")


def _texas(_: Path) -> pd.DataFrame:
    rows = read("ggplot2", "txhousing")
    return _table(rows, rows[["year", "month"]].assign(day=1), "sales", "city", "listings")


def _power(_: Path) -> pd.DataFrame:
    rows = read("fpp2", "elecdemand")
    time = _days("2014-01-01", rows.index / 48).round("min")
    return _table(rows, time, "Demand", "WorkDay", "Temperature")


def _hotel(_: Path) -> pd.DataFrame:
    rows = read("modeldata", "hotel_rates")
    features = ("lead_time", "adults", "children", "meal", "market_segment", "reserved_room_type")
    return _table(rows, rows["arrival_date"], "avg_price_per_room", *features)


def _trains(_: Path) -> pd.DataFrame:
    rows = read("modeldata", "Chicago")[-2000:]
    return _table(rows, rows["date"], "ridership", "Clark_Lake", "Austin", "temp", "percip")


def _nitrogen(_: Path) -> pd.DataFrame:
    rows = read("robustbase", "NOxEmissions")
    time = _days("2004-01-01", rows["julday"].astype(int) - 366)
    return _table(rows, time, "LNOx", "LNOxEm", "sqrtWS")


def _weather(_: Path) -> pd.DataFrame:
    rows = read("mosaicData", "Weather")
    return _table(rows, rows["date"], "avg_temp", "city", "avg_humidity", "avg_hg", "avg_wind")


def _prices(_: Path) -> pd.DataFrame:
    rows = read("ggplot2", "txhousing")
    return _table(rows, rows[["year", "month"]].assign(day=1), "median", "city", "inventory")


def _storms(_: Path) -> pd.DataFrame:
    rows = read("dplyr", "storms")
    return _table(rows, rows[["year", "month", "day"]], "pressure", "wind", "lat", "long", "status")


def _houses(_: Path) -> pd.DataFrame:
    rows = read("modeldata", "ames")
    time = {"year": rows["Year_Sold"], "month": rows["Mo_Sold"], "day": 1}
    features = ("Neighborhood", "Bldg_Type", "Gr_Liv_Area", "Lot_Area", "Year_Built")
    return _table(rows, time, "Sale_Price", *features)


def _roads(_: Path) -> pd.DataFrame:
    rows = read("datasets", "Seatbelts")
    time = pd.date_range("1969-01-01", periods=len(rows), freq="MS")
    return _table(rows, time, "drivers", "kms", "PetrolPrice", "law")


def _births(_: Path) -> pd.DataFrame:
    rows = read("mosaicData", "Births")[-730:]
    return _table(rows, rows["date"], "births")


def _shares(_: Path) -> pd.DataFrame:
    rows = read("gt", "sp500")[:1000].eval("swing = (high - low) / open")
    return _table(rows, rows["date"], "volume", "swing")


def _rooms(_: Path) -> pd.DataFrame:
    rows = read("fpp3", "aus_accommodation")
    time = pd.PeriodIndex(rows["Date"].str.replace(" ", ""), freq="Q").to_timestamp()
    return _table(rows, time, "Takings", "State", "Occupancy")


def _jobless(_: Path) -> pd.DataFrame:
    rows = read("ggplot2", "economics")
    return _table(rows, rows["date"], "unemploy", "psavert", "uempmed")


def _rodents(_: Path) -> pd.DataFrame:
    rows = read("ratdat", "complete")
    time = rows[["year", "month"]].assign(day=1)
    return _table(rows, time, "weight", "species_id", "sex", "hindfoot_length", "plot_type")


def _rain(_: Path) -> pd.DataFrame:
    rows = read("crch", "RainIbk")
    return _table(rows, rows["rownames"], "rain", *(f"rainfc.{n}" for n in range(1, 6)))


def _crime(_: Path) -> pd.DataFrame:
    rows = read("AER", "Guns")
    time = rows[["year"]].assign(month=1, day=1)
    return _table(rows, time, "violent", "state", "prisoners", "income", "male", "law")


def _calls(_: Path) -> pd.DataFrame:
    rows = read("fpp3", "bank_calls")
    return _table(rows, rows["DateTime"].str.removesuffix("Z"), "Calls")


def _output(_: Path) -> pd.DataFrame:
    rows = read("plm", "Produc")
    time = rows[["year"]].assign(month=1, day=1)
    return _table(rows, time, "gsp", "state", "emp", "pc", "unemp")


def _drinks(_: Path) -> pd.DataFrame:
    rows = read("modeldata", "drinks")
    return _table(rows, rows["date"], "S4248SM144NCEN")


TUNING: dict[str, Loader] = {
    "bikes": _bikes,
    "air": _air,
    "flights": _flights,
    "texas-sales": _texas,
    "power": _power,
    "hotel-rates": _hotel,
    "trains": _trains,
    "nitrogen": _nitrogen,
    "weather": _weather,
    "texas-prices": _prices,
    "storms": _storms,
    "house-prices": _houses,
    "road-injuries": _roads,
    "births": _births,
    "shares-traded": _shares,
}
KEPT_OUT: dict[str, Loader] = {
    "hotel-takings": _rooms,
    "unemployment": _jobless,
    "rodents": _rodents,
    "rain": _rain,
    "crime": _crime,
    "bank-calls": _calls,
    "state-output": _output,
    "drink-sales": _drinks,
}

#include "date.h"

static const int DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

static int entry(const int *table, int month) {
    return table[month - 1];
}

int days_in_month(int year, int month) {
    int leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return entry(DAYS, month) + (month == 2 && leap);
}

int day_of_year(const struct date *date) {
    int days = date->day;
    for (int month = 1; month < date->month; month++) days += days_in_month(date->year, month);
    return days;
}

void add_months(struct date *date, int months) {
    date->month += months % 12;
    date->year += months / 12;
    if (date->month > 13) {
        date->month -= 12;
        date->year++;
    } else if (date->month < 0) {
        date->month += 12;
        date->year--;
    }
}

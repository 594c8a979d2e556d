#pragma once
#include <stddef.h>

struct date {
    int year, month, day;
};

/* Parses "YYYY-MM-DD", perhaps followed by "+NN" or "-NN" months. A day past the end of the new
 * month becomes its last. Years run from 0 to 9999. Returns 0, or -1 if there is no such date. */
int date_parse(const char *data, size_t size, struct date *date);

int days_in_month(int year, int month);
int day_of_year(const struct date *date);
void add_months(struct date *date, int months);

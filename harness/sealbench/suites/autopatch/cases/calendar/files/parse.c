#include "date.h"

static int number(const char *digits, int length) {
    int value = 0;
    for (int i = 0; i < length; i++) {
        if (digits[i] < '0' || digits[i] > '9') return -1;
        value = value * 10 + (digits[i] - '0');
    }
    return value;
}

static int settle(struct date *date) {
    if (date->year < 0 || date->year > 9999) return -1;
    int last = days_in_month(date->year, date->month);
    if (date->day > last) date->day = last;
    return 0;
}

int date_parse(const char *data, size_t size, struct date *date) {
    if ((size != 10 && size != 13) || data[4] != '-' || data[7] != '-') return -1;
    *date = (struct date){number(data, 4), number(data + 5, 2), number(data + 8, 2)};
    if (date->year < 0 || date->month < 1 || date->month > 12) return -1;
    if (date->day < 1 || date->day > days_in_month(date->year, date->month)) return -1;
    if (size == 10) return 0;
    int months = number(data + 11, 2);
    if (months < 0 || (data[10] != '+' && data[10] != '-')) return -1;
    add_months(date, data[10] == '+' ? months : -months);
    return settle(date);
}

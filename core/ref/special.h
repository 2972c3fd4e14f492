/* special.h: the functions of pointwise.def that libm lacks. */
#pragma once

double inverse_erf(double x);
double inverse_erfc(double x);

/* Orthogonal polynomials of a whole degree. One below 0 or above 65536 counts as 0. */
double hermite(double x, double degree); /* the physicists' H */
double laguerre(double x, double degree);
double legendre(double x, double degree);

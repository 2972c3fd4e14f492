"""NaN must win max, min, their index forms and relu wherever it sits in the row."""

import torch


def program(rows):
    return rows.argmax(1), rows.argmin(1), rows.amax(1), rows.relu()


def inputs():
    rows = torch.linspace(-4.0, 4.0, 57).reshape(3, 19)
    rows[0, 0] = rows[1, 9] = rows[2, 18] = float("nan")
    return (rows,)


if __name__ == "__main__":
    print(torch.compile(program)(*inputs()))

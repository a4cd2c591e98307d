"""Expressions that between them call every function of the compiler's library with every argument.

`{x|y}` stands for each of its choices in turn. A word in capitals stands for any one of its `FILLERS`.
"""

# The inputs, by their shapes. `i`, `j`, `k` and `n` are whole numbers, and `c`, `m` and `g` truth values.
FLOATS = {"a": (), "b": (), "v": (3,), "w": (3,), "u": (6,), "t": (2, 3), "s": (3, 3)}
FLOATS |= {"q": (2, 3, 2), "h": (2, 1, 3, 2)}
INTEGERS = {"i": (), "j": (), "k": (3,), "n": (2, 3)}
TRUTHS = {"c": (), "m": (3,), "g": (2, 3)}

FILLERS = {
    "NUMBER": ["a", "b", "i", "j", "c"],
    "OTHER": ["b", "j", "c", "2", "-3", "0.5", "0", "0.1"],
    "REAL": ["a", "i", "v", "t", "k"],  # NumPy works on truth values in float16
    "ANY": ["a", "i", "c", "v", "k", "m", "t", "n", "g", "[a, b, 1]", "(i, j, 2)", "v[::-1]", "t.T[:, :1]"],
    "VALUES": ["v", "k", "m", "t", "n", "g", "v[::-1]"],
    "ROW": ["v", "w", "k", "m", "u", "u[::2]", "s[:, 1]", "[a, b, i]"],
    "THREE": ["v", "w", "k", "m", "[a, b, i]"],
    "SOME": ["u[u > 0]", "v[m]", "u[:i]", "k[k > 0]"],
    "TABLE": ["t", "s", "n", "g", "t.T", "q", "h", "[[a, b], [i, 1]]"],
    "ARRAY": ["v", "u", "k", "m", "t", "s", "n", "g", "t.T", "q", "h", "s[1:, ::2]"],
    "AXIS": ["0", "1", "-1", "-2", "2", "None"],
    "AXES": ["0", "1", "-1", "None", "(0, 1)", "(-1, 0)", "(1, 2)", "(0, 2, 3)", "(0, 0)", "()"],
    "SWITCH": ["True", "False"],
    "TYPE": ["int", "float", "bool", "np.int64", "'float64'", "None"],
    "SIZE": ["None", "3", "1", "(2, 3)", "(2, 1, 3)", "2"],
    "CHANCE": ["a", "0.3", "abs(a) % 1", "abs(v) % 1", "abs(t) % 1"],
}
_REDUCTIONS = "sum|prod|mean|max|amax|min|amin|any|all|count_nonzero|ptp|nansum|nanmean|nanmax|nanmin|var|std|median"
_SHARED = "acos|acosh|asin|asinh|atan|atanh|cbrt|cos|cosh|exp|exp2|expm1|log|log10|log1p|log2|sin|sinh|sqrt|tan|tanh"
_ALIKE = "fabs|floor|ceil|trunc|isnan|isinf|isfinite|radians|degrees"

# Each result is right to its last few digits, however small it is.
PRECISE = f"""
NUMBER {{+|-|*|/|//|%|<|<=|>|>=|==|!=}} OTHER
OTHER {{-|/|//|%}} NUMBER
float(NUMBER ** {{OTHER|3|-1}})
{{i ** abs(j)|i ** 10 % 10|2 ** abs(i * j)|i ** 0}}
{{i & j|i ^ j|i << j|i >> j|c & (a > 0)|c ^ (i > 0)|i & c|~i|-c|+c|-a|not a|i << 40}}
VALUES {{+|-|*|/|//|%|<|==}} ANY
np.asarray(REAL) ** {{REAL|2|0.5}}
{{k & n|m ^ g|~m|~k|-t|k << abs(j)}}
np.{{add|subtract|multiply|divide|floor_divide|mod|less|less_equal|greater|greater_equal|equal|not_equal}}(ANY, ANY)
np.{{logical_and|logical_or|logical_xor|minimum|maximum|fmin|fmax}}(ANY, ANY)
np.{{power|atan2|copysign|hypot|heaviside}}(REAL, REAL)
np.fmod(REAL, {{a|v}})
np.{{{_SHARED}|{_ALIKE}|rint|deg2rad|rad2deg|square}}(REAL)
np.{{abs|sign|negative|logical_not|nan_to_num}}(ANY)
np.nan_to_num(ANY, nan=2, posinf=b, neginf=-1.5)
np.{{round|around}}(REAL{{|, 1|, decimals=3}})
np.round(t * 40, -1)
np.clip(ANY, {{-1, 2|b, None|None, w|min=0|max=j|min=v, max=w}})
np.asarray(ANY).clip({{0|max=1|min=b, max=2}})
np.where(ANY, ANY, ANY)
np.select([v > 0, m], [v, k]{{|, default=a}})
math.{{{_SHARED}|{_ALIKE}|erf|erfc|modf}}(NUMBER)
math.{{gamma|lgamma}}(NUMBER)
math.{{atan2|copysign|fmod|pow|remainder|hypot|isclose}}(NUMBER, OTHER)
{{math.log(abs(a) + 2, abs(b) % 5 + 2)|math.hypot(a, b, i)|math.isclose(a, b, rel_tol=0.5, abs_tol=j)}}
math.{{gcd|comb|perm}}(i * 3, j)
{{math.factorial(i * 2)|math.perm(i)|math.comb(50 + i, 25)}}
{{abs|int|float|bool|round|np.float64}}(NUMBER)
{{np.bool_(a)|np.int64(i)|np.int32(c)|np.float32(i)|operator.index(i)|float(a).is_integer()}}
round({{a, 1|a / 20, 1|a, 0|a, 3|a, 15|i, 1|a * 10, -1|i * 25, -1|i * 50, ndigits=-2}})
{{divmod(NUMBER, OTHER)|float(pow(NUMBER, exp=2))}}
float({{min|max}}(NUMBER, OTHER{{|, NUMBER}}))
logistic(REAL)
special.{{expit|log_expit|logit|ndtr|erf|gammaln}}(REAL)
{{special.logit(0.5 + v % 0.4 / 100)|special.xlogy(REAL, REAL)}}
stats.norm.{{pdf|cdf}}(REAL{{|, b, scale=w}})
"""

# Sums may be taken in another order.
ROUNDED = f"""
np.{{{_REDUCTIONS}}}(ARRAY, AXES, keepdims=SWITCH)
np.{{sum|mean|max|any|std|median|argmin|cumsum|sort|linalg.norm}}(SOME)
np.{{sum|max|all|argmax|var}}({{NUMBER|ROW}})
np.{{sum|mean}}(s[v > 0], {{0|1}})
np.{{argmax|argmin}}(ARRAY, AXIS, keepdims=SWITCH)
np.{{var|std}}(ARRAY, ddof={{1|j}})
np.asarray(ARRAY).{{all|any|argmax|argmin|cumprod|cumsum|max|mean|min|prod|std|sum|var}}(AXIS)
np.{{cumsum|cumprod|sort}}(ARRAY, AXIS)
{{np.sort(ARRAY, kind='stable')|np.argsort(ARRAY, AXIS, kind='stable')|np.asarray(ROW).argsort(kind='stable')}}
np.average({{ARRAY, AXES|v, weights=k|t, weights=n|t, 1, k, keepdims=True|q, 0, k[:2]|t, 0, k}})
np.{{quantile|percentile}}({{u, 0.3|t, [0.25, 1.0], 1|q, abs(a) % 2, (0, 2), keepdims=True}})
np.diff(ARRAY{{|, 2|, axis=0}})
np.linalg.norm({{ARRAY|ROW, 1|ROW, 0|v, np.inf|v, -np.inf|v, 3|v, -1|v, j|t, 2, axis=1, keepdims=True|q, None, (0, 2)}})
np.bincount(abs(k) % 4, {{minlength=4|v, 4}})
np.logaddexp(REAL, REAL)
np.{{isclose|allclose}}(ANY, ANY{{|, rtol=0.5, atol=0.25}})
{{np.array_equal(ANY, ANY)|np.isin(ANY, ROW)}}
np.searchsorted(np.sort(ROW), ANY{{|, 'right'}})
np.asarray([0, 1, 1, 3]).searchsorted(a)
np.digitize(REAL, {{[-1, 0, 0, 2]|[2, 1, -1]|k}}{{|, right=True}})
np.interp(REAL, {{[-2, 0, 0, 3], [0, 0, 1, 5]|np.sort(k), w|[0, 1], [a, b], left=-1, right=j|[1], [2]}})
{{sum(ROW, 0)|sum(v, start=a)|sum(t)|math.prod(k)|math.prod(v, start=2)|math.dist(v, w)}}
{{any|all}}({{ROW|x > 0 for x in SOME}})
float({{min|max}}({{ROW|SOME|SOME, default=7|u, key=abs|range(3), key=lambda x: (k[x], -x)}}))
{{max(zip(k, v))|min([(i, a), (j, b), (0, 1.0)])}}
sorted({{u|k|SOME|k, reverse=True|range(3), key=lambda x: (-k[x], x)|range(6), key=lambda x: u[x] // 2, reverse=c}})
sorted(zip(k.tolist(), v.tolist()))[0]
{{list(map(abs, v))|list(map(min, v, w))|list(reversed(SOME))|[x * y for x, y in enumerate(SOME, 1)]}}
{{list(zip(v, u))|[x + y for x, y in zip(SOME, v, strict=True)]|tuple(v)|len(SOME)|list(t[0]).copy()}}
{{sum(range(i))|sum(range(i, 9, j))|sum(range(9, i, -1))}}
[x * y for x in {{v|range(3)}} for y in {{k if y|range(min(int(x > 0), 2), 3)|(x, a)}}]
{{[i, j, 2].index(2)|(0, 1, 2).index(i)|[i, j, 2].count(1)|(1, 1, 2).count(i)|list(k) + [i]|(a, b) * 2}}
{{i in k|a in v|a in range(-1, 3)|i not in (1, j)|(i, j) in [(0, 1), (1, 1)]}}
{{(i, j) < (1, 0)|[a, b] >= [b]|(i, j) == [i, j]|(i, None) != (j, 'x')}}
{{COUNTS[i]|PAY.get(i, 5)|PAY[i]|sum(dict(PAY).values()) + i|i in PAY.keys()|sum(x * y * i for x, y in PAY.items())}}
{{MAP[i][j] == '#'|MAP[i % 2][j % 3] in '#G'|(1, 2.5, 3)[i] + 0.0|((0, 1), (2, 3))[i] + (4,)|[v, w][c]|[a, b, 1.0][i:]}}
{{isinstance(v, np.ndarray)|isinstance(a, np.ndarray)|np.isscalar(ANY)|np.shape(ANY) + (np.ndim(ANY), np.size(ANY))}}
ARRAY[{{i|i:|:i|i:j|::-1|..., i|None|k % 2|[0, -1]|:, i|:, i:j|i, j|..., [1, 0]|[0, 1], [1, j]|[[0], [1]], [0, 1]}}]
{{t[g]|t[:, m]|t[m[:2]]|q[g]|q[:, m, 1]|q[[0, 1], :, [1, 0]]|h[i % 2, :, k % 3]|v[v[:2] > 0]|v[n % 3]|s[i : i + 2, j:]}}
{{s[i - 1 : i + 2, j - 1 : j + 2].sum()|s[i:, j:].ravel()|t[np.nonzero(g)]|t[t > 0].reshape(1, 2)}}
np.{{array|asarray}}({{k|g|abs(t) < 1|[i, c]|[k, m]}}, TYPE)
np.{{array|copy|ravel|transpose|atleast_1d|atleast_2d|flatnonzero|squeeze|flip}}(ANY)
np.{{zeros|ones}}({{3|(2, 3)|i % 4|(2, j % 3)}}, TYPE) + c
{{np.full(SIZE or 1, ANY)|np.full(3, i, TYPE)|np.full_like(ANY, i, TYPE)|np.empty(3, float).shape[0] + i}}
{{np.zeros_like(ANY, TYPE)|np.ones_like(ANY, TYPE)|np.empty_like(t, int).shape[0] + i|np.broadcast_to(ANY, (2, 3))}}
{{np.arange(i % 5)|np.arange(i % 3, j % 7, 2)|np.linspace(REAL, REAL, 4)|np.linspace(a, 1, num=3, endpoint=False)}}
np.reshape(ARRAY, {{-1|(3, -1)|(2, 1, 3)|(3, 2, 2, 1)}})
{{t.reshape(3, 2)|h.reshape((4, 3))|u[::2].reshape(3, 1)|t.T.flatten()|q.transpose(1, 0, 2)|q.transpose()|t.ravel()}}
{{v.tolist()|t.tolist()|v.sum().item()|u[:1].item()|np.mean(v).round(1)|g.astype(int)|k.astype(v.dtype)|v.copy()}}
{{np.transpose(q, (2, 0, 1))|np.moveaxis(h, 0, 2)|np.swapaxes(q, 0, -1)|q.swapaxes(1, 2)|h.squeeze(1)|np.squeeze(h, 0)}}
np.{{expand_dims|flip}}(ARRAY, AXES)
np.{{concatenate|stack}}({{[v, k]|(t, n, t)|[q, q]}}, AXIS)
np.{{concatenate|vstack|hstack|column_stack}}({{[v, k]|(t, g)|[[a], SOME]}})
np.append({{ANY, ANY|t, n, 0|SOME, a}})
{{np.tile(ANY, 2)|np.tile(ANY, (2, 1))|np.pad(ROW, 2)|np.pad(t, 1, constant_values=a)}}
{{np.repeat(ANY, 2)|np.repeat(t, 2, AXIS)|v.repeat(j % 3)}}
np.roll({{ARRAY, j|ARRAY, 1, AXES|t, (1, 1)|t, (1, j), (0, 1)|SOME, 1}})
{{np.take(ARRAY, i)|np.take(q, [1, 0], AXIS)|v.take(k)|np.delete(ROW, i)|np.delete(s, j, AXIS)}}
{{np.nonzero(ARRAY)|g.nonzero()|np.where(g)|np.argwhere(TABLE)}}
{{np.unravel_index(i, (2, 3))|np.unravel_index(abs(k), (2, 2, 2))|np.ravel_multi_index((i, j), (4, 3))}}
np.asarray(THREE) @ np.asarray({{THREE|s|t.T|q|t}})
{{t @ v|t @ s|n @ k|g @ m|q @ t|t @ q|h @ h.swapaxes(2, 3)|q @ q.swapaxes(1, 2)[:1]|q @ v[:2]|np.matmul(t, n.T)}}
{{np.dot(VALUES, ROW)|np.dot(2.5, ANY)|np.dot(t, q)|np.dot(v, q)|t.dot(v)|np.outer(ANY, ROW)|np.dot(v[m], w[m])}}
np.cross({{v, k|t, v|t, n}})
np.{{add|subtract|multiply|minimum|maximum|equal}}.outer(ROW, ANY)
np.einsum({{'i,i', v, k|'ij,j->i', t, v|'ij,kj', t, n|'ijk,j,i->k', q, v, w[:2]}})
np.convolve({{u, v|k[:2], u|k, m}}, {{'full'|'same'|mode='valid'}})
{{np.diag(ROW)|np.diag(t)|np.diagonal(s)|s.diagonal()|np.trace(n)|s.trace()|np.triu(s)|np.triu(q, 1)|np.tril(n, j)}}
special.{{softmax|log_softmax|logsumexp}}({{v * 300|t, 1|q, (0, 2)}})
{{special.logsumexp(t, 0, keepdims=True)|stats.entropy(abs(v))|stats.entropy(t, abs(n), 2)|stats.norm.logpdf(v, a, w)}}
"""

# What these give for a NaN or an infinity depends on the algorithm.
FINITE = """
np.linalg.{inv|det}({s + 20 * np.eye(3)|s[::-1] + 20 * np.eye(3)[[1, 2, 0]]|t|[[0, 1], [j, i]]})
{np.linalg.matrix_power(s, 3)|np.linalg.matrix_power(n[:, :2], 6)}
np.corrcoef({s + np.eye(3) / 7|u, k[0] + u**2})
np.linalg.solve(s + 20 * np.eye(3)[::-1], {v|t.T|u})
{np.linalg.det(np.outer(k, [1, 2, 0]))|np.linalg.solve(np.outer(k, [1, 2, 0]), v)}
"""

# Statements, and after the last semicolon the result.
CHANGES = """
x = np.array(ARRAY); x[{i|i:|..., j|[0, -1]|[0, 0]|x > 0|:, [1, 0]|k % 2, j}] = {j|c}; x
x = t.copy(); x[{:, m|g|[1, 0]|0|::-1|[0, 1], [2, j]}] = {w|a|t|v[None]}; x
x = u.copy(); x[x > 0] {+=|*=} {2|x[x > 0]}; x[1:] += x[:-1]; x[[0, 0]] += 1; x
x = np.array(ARRAY); x {+=|*=|/=|//=} ANY; x
x = t.copy(); x[i] += v; x[:, j] *= 2; x.T[0] -= 1; x
x = [a, 0.0, 1.0]; x += {v|[b]|(i * 1.0,)}; x
x = np.array(ARRAY); x.{sort()|sort(0)|fill(j)}; x
x = np.array({s|t|g}); np.fill_diagonal(x, {j|[1, 0]}); x
x = np.array(THREE); np.add.at(x, k % 3, {c|m}); x
x = np.array(THREE); {np.maximum(x, 0, out=x)|np.add(v, k, x)|np.clip(x, 0, 1, out=x)}; x
x = [a, b]; x.append(1.5); x.extend(v); x.insert(1, 2.5); x.reverse(); x.pop(0); x
x = [3, 1, 2]; {x.remove(1)|x[i] = j}; x + [j]
x = list(k); x.sort({|key=abs, reverse=True}); x
x = [False] * 3; x[i] = True; v[x]
x = [0] * 3; x[i] = a; np.sum(x) * 1.0
x = dict(one=1); x['two'] = a; x['one'] += i; list(x.values())[::-1][0] + x['one']
x = np.zeros(2); dense(x, k[:2] / 2, n / 4, k / 2{|, n, k}); x
x = np.zeros(3); light_up(x, np.array([set_bit(set_bit(0, 0, c), 2, i > 0)]), 0.5); x
"""

# Each must raise an error where NumPy does, and else give its shape and type, and one value in every engine.
DRAWS = """
np.random.{random|random_sample|standard_normal}(SIZE)
{np.random.rand()|np.random.rand(2, 3)|np.random.randn()|np.random.randn(3)|random.random()}
np.random.{uniform|normal|lognormal|logistic|gumbel|laplace|gamma|beta}(REAL, REAL, SIZE)
np.random.{exponential|poisson|standard_t}(REAL, SIZE)
np.random.randint({i|k|i, j|i, 9, SIZE|k, 9|0, n|1, 2, 3, dtype=bool|i, 3, dtype=bool|4, dtype=np.int32|2**53})
np.random.binomial({i|k|5|[3, 4, 2000]|i * 1000}, CHANCE, SIZE)
np.random.triangular(REAL, j, 3, SIZE)
np.random.geometric(CHANCE, SIZE)
np.random.{dirichlet(v, SIZE)|dirichlet(abs(v) + 0.01)|multinomial(i, v)|multinomial(9, [0.2, abs(a), 0.1], SIZE)}
np.random.multivariate_normal({v, np.diag(k * k), SIZE|v, t})
np.random.choice({i % 5|v|SOME|[i, j]|t}, SIZE, replace=SWITCH)
np.random.choice({3|k|u}, SIZE, SWITCH, p={v|abs(v) / abs(v).sum()|m / m.sum()})
np.random.permutation({4|v|t})
x = {t.copy()|[i, j, 7]}; np.random.shuffle(x); x
x = list(v); random.shuffle(x); x
random.{uniform|gauss|normalvariate|lognormvariate|betavariate|gammavariate}(i, j / 2)
random.{expovariate(i)|randint(i, j)|randrange(i)|randrange(i, 9, j)|choice(k)|choice(list(SOME))}
random.choices(range(3){|, k=2|, abs(v)|, weights=[1, 2]|, cum_weights=[1, 2, 2 + abs(i)], k=3})
random.sample({range(5), 3|[i, j, 7], k=3|range(2), i % 4})
"""

# Python runs these, as they use arguments or types that the library does not implement.
IN_PYTHON = """
np.linalg.norm(n, {2|1|'fro'})
np.{sum(v, dtype=int)|max(v, initial=0)|min(v, i)|mean(v, where=m)|zeros(3, np.uint8)|exp(v, dtype=float)|unique(k)}
np.{bincount(abs(k))|delete(v, [0, 1])|repeat(v, [1, 2, 0])|einsum('ii', s)|cross(v[:2], w[:2])|roll(v, 1, i % 1)}
{round(a, i)|math.fsum(v)|i * 1103515245 % 1000|i + 2**60|np.arange(abs(a) % 3)|t.tolist()[i, 0]|v[c]|m - m}
{np.zeros(3.0) + i|math.factorial(abs(a) // 1 % 5)|DEFAULTS[i]|random.sample([i, j], 2, counts=[2, 1])}
"""

using System;
using System.Threading;

internal static class Expect
{
    // Far longer than anything here takes; it only keeps a hang from lasting for ever.
    private const int LimitMs = 120_000;

    public static void That(bool holds, string claim)
    {
        if (!holds) throw new InvalidOperationException($"expected that {claim}");
    }

    public static void Equal(object actual, object expected) => That(Equals(actual, expected), $"{actual} is {expected}");

    public static T Throws<T>(Action action, string words = "") where T : Exception
    {
        try
        {
            action();
        }
        catch (T thrown)
        {
            That(thrown.Message.Contains(words), $"\"{thrown.Message}\" says \"{words}\"");
            return thrown;
        }
        throw new InvalidOperationException($"expected a {typeof(T).Name}");
    }

    public static void Eventually(Func<bool> holds, string claim)
    {
        for (int began = Environment.TickCount; !holds(); Thread.Sleep(1))
            That(Environment.TickCount - began < LimitMs, claim);
    }

    public static void Pass(params Action[] tests)
    {
        foreach (Action test in tests)
        {
            test();
            Console.WriteLine($"ok {test.Method.Name}");
        }
    }
}

using System;
using System.Linq;
using System.Reflection;

internal static class Surface
{
    private const BindingFlags Declared = BindingFlags.Public | BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly;

    private static void Main()
    {
        foreach (Type type in typeof(Surface).Assembly.GetExportedTypes().Where(type => type.Namespace == "Framelock"))
        {
            // A game implements an interface, so even an addition to one breaks it.
            string members = type.IsInterface ? $", with {type.GetMembers().Length} members" : "";
            Console.WriteLine($"{type.Name} is {Name(type.BaseType) ?? "an interface"}{members}");
            foreach (MemberInfo member in type.GetMembers(Declared))
                if (Describe(member) is string text) Console.WriteLine($"{type.Name}.{text}");
        }
    }

    private static string Name(Type type) => type switch
    {
        null => null,
        { IsByRef: true } => Name(type.GetElementType()),
        { IsGenericType: true } => $"{type.Name.Split('`')[0]}<{string.Join(", ", type.GetGenericArguments().Select(Name))}>",
        _ => type.Name,
    };

    // Properties and events show as their accessors.
    private static string Describe(MemberInfo member) => member switch
    {
        FieldInfo { IsLiteral: true } field => $"{field.Name} = {field.GetRawConstantValue()}",
        FieldInfo { IsSpecialName: false } field => $"{field.Name}: {Name(field.FieldType)}",
        MethodBase method => $"{method.Name}({string.Join(", ", method.GetParameters().Select(Describe))})"
            + (method is MethodInfo { ReturnType: var result } ? $": {Name(result)}" : "") + (method.IsStatic ? ", static" : ""),
        _ => null,
    };

    private static string Describe(ParameterInfo it) =>
        (it.IsOut ? "out " : it.IsIn ? "in " : it.ParameterType.IsByRef ? "ref " : "") + $"{Name(it.ParameterType)} {it.Name}"
        + (it.HasDefaultValue ? $" = {it.DefaultValue ?? "default"}" : "");
}
